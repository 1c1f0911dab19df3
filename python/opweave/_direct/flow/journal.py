"""Notes the Python state that a region can reach, to tell what a path changes and to undo that."""

from __future__ import annotations

import collections
import functools
import gc
import io
import sys
import types
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import torch

from opweave._direct.flow.plan import Unjoinable
from opweave._frontend.holders import Cell, Entry, Holder, Items, holders_of

Changes: TypeAlias = dict[Holder, Items]

_ATOMS = {bool, int, float, complex, str, bytes, type(None), types.CodeType, range}
# Their state is none of the model's business.
_APART = {"abc", "enum", "importlib", "logging", "numpy", "opweave", "re", "sympy", "threading"}
_APART |= {"torch", "typing"}
FOREIGN = sys.stdlib_module_names | _APART
# They cannot change, but what they lead to can.
_WRAPPERS = tuple, frozenset, slice, types.MethodType, types.MappingProxyType, functools.partial
_WRAPPERS += staticmethod, classmethod, property, type({}.values()), type({}.items())  # type: ignore[assignment]


class Journalled:
    """An object of ours that takes the place of one of the model's."""


def package_of(name: Any) -> str:
    return str(name).partition(".")[0]


@functools.lru_cache(maxsize=4096)
def is_open(kind: type) -> bool:
    """Whether the holders of its objects have all their state."""
    if issubclass(kind, (torch.nn.Module, torch.Tensor, Journalled)):
        return True
    is_array = kind.__name__ == "ndarray"
    is_closed = issubclass(kind, (types.ModuleType, io.IOBase, type))
    return is_array or not (is_closed or package_of(kind.__module__) in _APART)


def _behind(given: Any) -> Sequence[Any]:
    """What an object leads to apart from its holders."""
    kind = type(given)
    if kind is types.FunctionType:
        return [*(given.__closure__ or ()), given.__defaults__, given.__kwdefaults__]
    if kind is types.BuiltinMethodType:
        return [given.__self__]
    if issubclass(kind, type):
        return given.__bases__  # type: ignore[no-any-return]
    return [*gc.get_referents(given), kind] if issubclass(kind, _WRAPPERS) else [kind]


class Journal:
    """`outer` are the journals of the regions around it. Raises Unjoinable.

    The `others` are cells that count only if they have something that the roots lead to.
    """

    def __init__(
        self, roots: Iterable[Any], others: Iterable[Any], outer: Sequence[Journal]
    ) -> None:
        self.holders: list[Holder] = []
        self.codes: dict[int, types.CodeType] = {}
        self._objects: dict[int, Any] = {}
        self._holders: dict[int, list[Holder]] = {}
        self._entries: set[tuple[int, str]] = set()
        self._add(list(roots))
        self._add([each for each in others if id(Cell(each).before.get(0)) in self._holders])
        # For each object, the places that have it; and how often this journal does.
        self.places: dict[int, list[tuple[Holder, Any]]] = collections.defaultdict(list)
        self._references = collections.Counter(self._objects.keys())
        self._count()
        probe = {0: object()}
        spare = sys.getrefcount(probe[0]) - 1
        self._exclusive = {
            key
            for key, places in self.places.items()
            if sys.getrefcount(self._objects[key]) - spare
            == len(places) + sum(each.references(key) for each in (self, *outer))
        }

    def _count(self) -> None:
        for holder in self.holders:
            self._references[id(holder.target)] += 1
            for key, value in holder.before.items():
                if id(value) in self._holders:
                    self._references[id(value)] += 1
                    self.places[id(value)].append((holder, key))

    def close(self) -> None:
        """Until the collector comes, what it holds would make a list seem to have other names."""
        for holder in self.holders:
            holder.target, holder.before = None, {}
        vars(self).clear()

    def references(self, key: int) -> int:
        return self._references[key]

    def holders_of(self, given: Any) -> list[Holder] | None:
        """None for an object that a path has made, or one that cannot change."""
        return self._holders.get(id(given))

    def has(self, given: Any) -> bool:
        return id(given) in self._objects

    def is_exclusive(self, given: Any) -> bool:
        """Whether only its `places` have the object, so that another can take its place."""
        return id(given) in self._exclusive

    def add_globals(self, code: types.CodeType, scope: dict[str, Any]) -> None:
        """Those that the code names, also of the modules that it names."""
        scopes = [scope]
        for each in scopes:
            for name in code.co_names:
                if (id(each), name) in self._entries or (name not in each and each is not scope):
                    continue
                self._entries.add((id(each), name))
                self.holders.append(Entry(each, name))
                self._add([each.get(name)])
            named = (each[name] for name in code.co_names if name in each)
            modules = (x for x in named if issubclass(type(x), types.ModuleType))
            own = (vars(x) for x in modules if package_of(x.__name__) not in FOREIGN)
            scopes += [x for x in own if not any(x is known for known in scopes)]

    def _add(self, pending: list[Any]) -> None:
        objects = self._objects
        while pending:
            given = pending.pop()
            kind: Any = type(given)
            if kind in _ATOMS or id(given) in objects:
                continue
            objects[id(given)] = given
            if issubclass(kind, type) or kind is types.FunctionType:
                if package_of(given.__module__) in FOREIGN:
                    continue
            elif not is_open(kind):
                continue
            elif hasattr(kind, "__next__") and not kind.__dictoffset__:
                if kind is types.GeneratorType and given.gi_frame is None:
                    continue  # it has ended
                raise Unjoinable(f"an iterator ({kind.__name__}) cannot be set back")
            if holders := holders_of(given):
                self._holders[id(given)] = holders
                self.holders += holders
            for holder in holders:
                pending += holder.before.values()
            pending += _behind(given)

    def undo(self) -> Changes:
        """Gives what the holders that have changed held."""
        changes = {}
        for holder in self.holders:
            now = holder.read()
            if not holder.holds(now, holder.before):
                changes[holder] = now
                holder.write(holder.before)
        return changes
