"""The places in which Python keeps what may change, each read and written as a dict."""

from __future__ import annotations

import collections
import contextlib
import operator
import types
from typing import Any

import numpy as np

Items = dict[Any, Any]


class Holder:
    """`before` is what it held when it was first seen."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.before = self.read()

    def read(self) -> Items:
        raise NotImplementedError

    def write(self, items: Items) -> None:
        raise NotImplementedError

    def holds(self, now: Items, then: Items) -> bool:
        return len(now) == len(then) and (
            not now
            or (all(map(operator.is_, now.values(), then.values())) and list(now) == list(then))
        )


class Cell(Holder):
    def read(self) -> Items:
        try:
            return {0: self.target.cell_contents}
        except ValueError:  # not assigned
            return {}

    def write(self, items: Items) -> None:
        if items:
            self.target.cell_contents = items[0]
        else:
            del self.target.cell_contents


class Entries(Holder):
    """Of a dict, past the methods of its subclass."""

    def _base(self) -> Any:
        return collections.OrderedDict if isinstance(self.target, collections.OrderedDict) else dict

    def read(self) -> Items:
        return dict(self._base().items(self.target)) if dict.__len__(self.target) else {}

    def write(self, items: Items) -> None:
        self._base().clear(self.target)
        for key, value in items.items():
            self._base().__setitem__(self.target, key, value)


class Entry(Holder):
    """One global variable. The others may belong to imports, or to other threads."""

    def __init__(self, target: dict[str, Any], name: str) -> None:
        self.name = name
        super().__init__(target)

    def read(self) -> Items:
        return {self.name: self.target[self.name]} if self.name in self.target else {}

    def write(self, items: Items) -> None:
        self.target.update(items) if items else self.target.pop(self.name, None)


class Row(Holder):
    """Of a list or a deque."""

    def read(self) -> Items:
        return dict(enumerate(self.target))

    def write(self, items: Items) -> None:
        self.target.clear()
        self.target.extend(items.values())


class Attributes(Holder):
    """Of a class, or of an object with `__slots__`."""

    def read(self) -> Items:
        if isinstance(self.target, type):
            return {k: v for k, v in vars(self.target).items() if not k.startswith("__")}
        found = {}
        for base in type(self.target).__mro__:
            for name, member in vars(base).items() if "__slots__" in vars(base) else ():
                if isinstance(member, types.MemberDescriptorType):
                    with contextlib.suppress(AttributeError):
                        found[name] = member.__get__(self.target)
        return found

    def write(self, items: Items) -> None:
        base: Any = type if isinstance(self.target, type) else object
        now = self.read()
        for name in now.keys() - items.keys():
            base.__delattr__(self.target, name)
        for name, value in items.items():
            if name not in now or now[name] is not value:
                base.__setattr__(self.target, name, value)


class Whole(Holder):
    """A set or an array, which cannot have parts that differ from path to path."""

    def read(self) -> Items:
        return {0: frozenset(self.target) if isinstance(self.target, set) else self._bytes()}

    def _bytes(self) -> bytes:
        return self.target.tobytes() if isinstance(self.target, np.ndarray) else bytes(self.target)

    def write(self, items: Items) -> None:
        target = self.target
        if isinstance(target, set):
            target.clear()
            target.update(items[0])
        elif isinstance(target, np.ndarray):
            target[...] = np.frombuffer(items[0], target.dtype).reshape(target.shape)
        else:
            target[:] = items[0]

    def holds(self, now: Items, then: Items) -> bool:
        return now == then


def holders_of(given: Any) -> list[Holder]:
    kind = type(given)
    if kind is dict:
        return [Entries(given)]
    if kind is types.CellType:
        return [Cell(given)]
    if issubclass(kind, type):
        return [Attributes(given)]
    if issubclass(kind, (set, bytearray, np.ndarray)):
        return [Whole(given)]
    found: list[Holder] = [Entries(given)] if issubclass(kind, dict) else []
    found += [Row(given)] if issubclass(kind, (list, collections.deque)) else []
    found += [Attributes(given)] if getattr(kind, "__slots__", None) else []
    # That of an OrderedDict is made on demand, and a module has a dozen.
    if kind.__dictoffset__ and kind is not collections.OrderedDict:
        found.append(Entries(object.__getattribute__(given, "__dict__")))
    return found
