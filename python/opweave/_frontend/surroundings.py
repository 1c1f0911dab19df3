"""What the user's code can change beside the model's attributes, so that state there is found."""

from __future__ import annotations

import collections
import contextlib
import dis
import functools
import random
import site
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from opweave._frontend.holders import Cell, Entry, Holder, Items, holders_of
from opweave._frontend.snapshot import Snapshot
from opweave._rewrite.source import inner_codes

# What a library changes must not be undone: imports fill its registries, and it may have threads.
_INSTALLED = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
_ATOMS = (torch.Tensor, bool, int, float, complex, str, bytes, type(None))
_DATA = (dict, list, set, collections.deque, bytearray, types.SimpleNamespace, torch.nn.Module)
_SPECIAL = "__call__", "__enter__", "__exit__", "__getattr__", "__getitem__", "__next__"
_LARGEST_ARRAY = 1 << 24


class _Draws(Holder):
    """Of a random generator of Python's or of NumPy's."""

    def read(self) -> Items:
        is_pythons = isinstance(self.target, random.Random)
        return {0: self.target.getstate() if is_pythons else self.target.state}

    def write(self, items: Items) -> None:
        if isinstance(self.target, random.Random):
            self.target.setstate(items[0])
        else:
            self.target.state = items[0]

    def holds(self, now: Items, then: Items) -> bool:
        return repr(now) == repr(then)  # NumPy's states have arrays in them


def _is_users(scope: dict[str, Any]) -> bool:
    name, file = scope.get("__name__"), scope.get("__file__")
    is_known = str(name).partition(".")[0] in ("builtins", "opweave", "torch")
    is_built_in = name in sys.builtin_module_names
    return not (is_known or is_built_in or str(file).startswith(_INSTALLED))


def _is_users_class(kind: type) -> bool:
    return _is_users(vars(sys.modules.get(kind.__module__, sys.modules["__main__"])))


class _Names(NamedTuple):
    variables: set[str]
    attributes: set[str]
    imports: set[str]


@functools.lru_cache(maxsize=4096)
def _names(code: types.CodeType) -> _Names:
    """Those that it or the code within it uses. Its `variables` are the global ones."""
    named = [x for x in dis.get_instructions(code) if x.opcode in dis.hasname]
    found = _Names(
        {x.argval for x in named if x.opname.endswith("_GLOBAL")},
        {x.argval for x in named if not x.opname.endswith("_GLOBAL")},
        {x.argval for x in named if x.opname == "IMPORT_NAME"},
    )
    for inner in inner_codes(code):
        for own, more in zip(found, _names(inner), strict=True):
            own |= more
    return found


def _is_numpys_random(module: types.ModuleType, attributes: set[str]) -> bool:
    return "random" in attributes if module is np else module is sys.modules.get("numpy.random")


def _generator(given: Any) -> Any:
    """What has the state of `given`, if that draws random numbers."""
    if isinstance(given, random.Random):
        return None if isinstance(given, random.SystemRandom) else given
    if not str(type(given).__module__).startswith("numpy.random"):
        return None
    return getattr(given, "bit_generator", None) or getattr(given, "_bit_generator", None)


class Surroundings:
    """The globals, closures, class attributes and random generators that the user's code names,
    and all that they hold. Each holder has what it held at the start."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._names: dict[Holder, str] = {}
        self._targets: dict[int, str] = {}
        self._variables: set[tuple[int, str]] = set()
        snapshot = Snapshot(model)
        # Held, so that their identities pass to no other objects.
        self._seen: dict[int, Any] = dict.fromkeys(snapshot.opened)
        # A class's member counts only once some code names it: others may lead to whole data sets.
        self._named = {"forward", *_SPECIAL}
        self._members: dict[str, list[Any]] = collections.defaultdict(list)
        self._pending = list(snapshot.beyond())
        while self._pending:
            name, given = self._pending.pop()
            if not issubclass(type(given), _ATOMS) and id(given) not in self._seen:
                self._seen[id(given)] = given
                self._visit(name, given)

    def holders(self) -> list[Holder]:
        return list(self._names)

    def changed(self) -> set[str]:
        return {self._names[holder] for holder in self._changes()}

    def name_of(self, other: Holder) -> str | None:
        """Of the variable that leads to the same place, if any does."""
        if isinstance(other, Entry):
            return other.name if (id(other.target), other.name) in self._variables else None
        return self._targets.get(id(other.target))

    def undo(self) -> None:
        for holder in self._changes():
            holder.write(holder.before)

    @contextlib.contextmanager
    def as_at_the_start(self) -> Iterator[None]:
        """The changes so far come back afterwards, unless there is an error."""
        changes = self._changes()
        self.undo()
        try:
            yield
        finally:
            self.undo()
        for holder, items in changes.items():
            holder.write(items)

    def _changes(self) -> dict[Holder, Items]:
        now = {holder: holder.read() for holder in self._names}
        return {each: items for each, items in now.items() if not each.holds(items, each.before)}

    def _watch(self, name: str, holder: Holder) -> None:
        self._names[holder] = self._targets[id(holder.target)] = name
        self._pending += [(name, each) for each in holder.before.values()]

    def _visit(self, name: str, given: Any) -> None:
        kind = type(given)
        if kind is types.FunctionType:
            self._visit_function(given)
        elif issubclass(kind, type):
            self._visit_class(given)
        elif kind in (types.MethodType, types.BuiltinMethodType):
            self._pending += [(name, given.__self__), (name, getattr(given, "__func__", None))]
        elif issubclass(kind, (staticmethod, classmethod)):
            self._pending.append((name, given.__func__))
        elif issubclass(kind, property):
            self._pending += [(name, given.fget), (name, given.fset)]
        elif issubclass(kind, functools.partial):
            self._pending += [(name, given.func), (name, given.args), (name, given.keywords)]
        elif issubclass(kind, tuple):
            self._pending += [(name, each) for each in given]
        elif issubclass(kind, np.ndarray):
            if given.nbytes <= _LARGEST_ARRAY and given.flags.writeable and given.dtype != object:
                self._watch(name, *holders_of(given)[:1])
        elif (generator := _generator(given)) is not None:
            self._names[_Draws(generator)] = f"the random generator '{name}'"
        elif issubclass(kind, _DATA) or _is_users_class(kind):
            self._pending.append((name, kind))
            for holder in holders_of(given):
                self._watch(name, holder)

    def _visit_class(self, kind: type) -> None:
        if not _is_users_class(kind):
            return
        (holder,) = holders_of(kind)
        self._names[holder] = self._targets[id(kind)] = name = f"an attribute of {kind.__name__}"
        self._pending += [(name, each) for each in kind.__bases__]
        for key, member in vars(kind).items():
            # The model's modules are made already.
            is_used = key == "__init__" and not issubclass(kind, torch.nn.Module)
            if is_used or key in self._named:
                self._pending.append((name, member))
            else:
                self._members[key].append((name, member))

    def _visit_function(self, function: types.FunctionType) -> None:
        code, scope = function.__code__, function.__globals__
        cells = list(map(Cell, function.__closure__ or ()))
        held = [each for cell in cells for each in cell.before.values()]
        if not _is_users(scope):  # It may be a decorator's, around the user's.
            self._pending += [("", each) for each in held if type(each) is types.FunctionType]
            return
        for name, cell in zip(code.co_freevars, cells, strict=True):
            self._watch(name, cell)
        defaults = function.__defaults__, function.__kwdefaults__
        self._pending.append((f"a default of {code.co_name}", defaults))
        if function.__dict__ or code.co_name in code.co_names:
            self._pending.append((f"an attribute of {code.co_name}", function.__dict__))
        named = _names(code)
        self._named |= named.attributes
        self._pending += [x for name in named.attributes for x in self._members.pop(name, ())]
        self._visit_variables(scope, named.variables)
        found = [*map(scope.get, named.variables), *map(sys.modules.get, named.imports)]
        self._visit_modules([*found, *held], named.attributes)

    def _visit_variables(self, scope: dict[str, Any], names: Iterable[str]) -> None:
        for name in names:
            if (id(scope), name) not in self._variables:
                self._variables.add((id(scope), name))
                self._watch(name, Entry(scope, name))

    def _visit_modules(self, found: list[Any], attributes: set[str]) -> None:
        """Of each module among `found`, any of the `attributes` may be meant."""
        entered = set()
        for module in found:
            if not issubclass(type(module), types.ModuleType) or module in entered:
                continue
            entered.add(module)
            if module is random or _is_numpys_random(module, attributes):
                draw = random.random if module is random else np.random.random
                self._pending.append(("random", draw.__self__))  # type: ignore[attr-defined]
            elif _is_users(scope := vars(module)):
                self._visit_variables(scope, attributes & scope.keys())
                found += map(scope.get, attributes)
