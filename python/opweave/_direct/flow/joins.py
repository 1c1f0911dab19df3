"""Makes one state of Python's objects from those that several paths have left."""

from __future__ import annotations

import collections
import contextlib
import copy
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import torch

from opweave._direct.flow.journal import Journal
from opweave._direct.flow.kinds import ABSENT, Form, Kind
from opweave._direct.flow.likeness import (
    are_equal,
    are_scalars,
    differing,
    is_copied,
    options_of,
    pytype,
)
from opweave._direct.flow.lists import Rows, RunList, list_value
from opweave._direct.flow.paths import Path, Variables
from opweave._direct.flow.plan import Caution, Unjoinable
from opweave._direct.flow.router import Flow
from opweave._direct.flow.variants import Variant
from opweave._direct.numbers import SYMBOLIC, Bool, Flag
from opweave._direct.stand_in import StandIn
from opweave._direct.tape import Value
from opweave._frontend.holders import Cell, Holder, Items, Row, Whole, holders_of
from opweave._torch.private import pytree

# It makes an object of the joined state, from what the columns have become.
Maker: TypeAlias = Callable[[Sequence[Any]], Any]

# Left in an attribute at the very end, so that it counts as assigned.
_LOST = "<differs from path to path>"


def _field(row: Any, index: int) -> Any:
    """Of a plain list of tuples, or of the contents of Rows."""
    return row if row is ABSENT else [x[index] for x in row] if type(row) is list else row[index]


def _require_same_order(states: list[Items], name: str) -> None:
    if any(each.keys() == states[0].keys() and [*each] != [*states[0]] for each in states):
        raise Unjoinable(f"the order of {name} differs from path to path")


class Join:
    """Each column has a tensor, a number or a list from each path. Raises Unjoinable."""

    def __init__(
        self, flow: Flow, journal: Journal, variables: Variables, paths: Sequence[Path]
    ) -> None:
        self.columns: list[Sequence[Any]] = []
        self.names: list[str] = []
        # Two joins that have the same are built alike from their columns.
        self.outline: list[Any] = []
        self._flow, self._journal, self._variables, self._paths = flow, journal, variables, paths
        self._cells = {id(cell): name for name, cell in variables.cells.items()}
        self._makers: dict[Any, tuple[int, Maker | None, Any]] = {}
        self._made: dict[int, Any] = {}
        self._writes: dict[Holder, dict[Any, Maker]] = {}
        # The column in which each path has each object that can change; None if it just stays.
        self._uses: dict[tuple[int, int], Any] = {}
        self._replaced: set[int] = set()
        changed = {holder for path in paths for holder in path.changes}
        self._pending = [each for each in journal.holders if each in changed]
        for holder in list(self._pending):
            if type(holder.target) in (list, dict) and not self._has_same_keys(holder):
                self._replace(holder.target)
        for holder in self._pending:
            if holder not in self._writes and id(holder.target) not in self._replaced:
                self._add(holder)

    def take(self, path: int) -> list[Any]:
        """The path's part of each column, as the tape has it."""
        flow, block, scope = self._flow, self._paths[path].block, self._paths[path].scope
        recorder = flow.recorder

        def taken(name: str, column: Sequence[Any]) -> Any:
            given, like = column[path], next((x for x in column if torch.is_tensor(x)), None)
            if like is not None and type(given) in (int, float):
                return flow.kinds.filler(Kind(Form(torch.Tensor, like.dtype, 0, like.device)))
            if type(given) is list:
                try:
                    return list_value(flow, given)
                except Unjoinable as error:
                    raise Unjoinable(f"{name} {error}") from None
            known = recorder.arithmetic.known(given.node) if isinstance(given, Bool) else None
            return given if given is ABSENT else recorder.taken(given if known is None else known)

        with recorder.resumed(block, scope) if block and scope else contextlib.nullcontext():
            return list(map(taken, self.names, self.columns))

    def write(self, results: Sequence[Any]) -> None:
        """Puts Python's objects in the joined state, with a value of the tape for each column."""
        counts = collections.Counter(x for column in self.columns for x in {*map(id, column)})
        for column, result in zip(self.columns, results, strict=True):
            if type(result) is Value:
                result.has_twin |= any(self._has_other_name(x, counts) for x in column)
        shown = list(map(self._flow.kinds.show, results))
        self._made.clear()
        for holder, makers in self._writes.items():
            holder.write({key: make(shown) for key, make in makers.items()})
        self._made.clear()

    def close(self) -> None:
        """See Journal.close."""
        vars(self).clear()

    def note_writes(self) -> None:
        for holder in self._writes:
            if id(holder.target) not in self._cells and type(holder) not in (Row, Whole):
                now = holder.read()
                keys = [x for x in now if now[x] is not holder.before.get(x, ABSENT)]
                self._flow.written.append((copy.copy(holder), keys))

    def _has_other_name(self, given: Any, counts: collections.Counter[int]) -> bool:
        if not isinstance(given, torch.Tensor):
            return False
        return counts[id(given)] > 1 or self._stays(given, 1) or given.tape_value.has_twin  # type: ignore[attr-defined]

    def _has_same_keys(self, holder: Holder) -> bool:
        return len({tuple(path.items(holder)) for path in self._paths}) == 1

    def _replace(self, old: Any) -> bool:
        """Another object takes its place, wherever it is held."""
        if not self._journal.is_exclusive(old):
            return False
        self._replaced.add(id(old))
        self._pending += [holder for holder, _ in self._journal.places[id(old)]]
        return True

    def _add(self, holder: Holder) -> None:
        name, states = self._cells.get(id(holder.target)), [x.items(holder) for x in self._paths]
        makers = self._writes[holder] = {}
        self.outline.append(holder)
        if type(holder) is Cell:
            dead = (name in path.dead for path in self._paths)
            column = [ABSENT if d else x.get(0, ABSENT) for x, d in zip(states, dead, strict=True)]
            if any(each is not ABSENT for each in column):
                is_own = name is not None and name not in self._variables.shared
                said = name.strip("<>") if name else "a variable of a closure"
                with self._leniently(name is None):
                    makers[0] = self._join(column, said, is_own=is_own)
            return
        if not self._variables.are_results:
            _require_same_order(states, "a dict")
        for key in dict.fromkeys(key for state in states for key in state):
            if type(holder) is not Whole:
                makers[key] = lambda _: _LOST
            with self._leniently(type(holder) is not Whole):
                makers[key] = self._join_key(holder, states, key)

    def _leniently(self, is_allowed: bool) -> contextlib.AbstractContextManager[None]:
        is_lenient = is_allowed and self._variables.are_results
        return contextlib.suppress(*[Unjoinable] * is_lenient)

    def _join_key(self, holder: Holder, states: list[Any], key: Any, owner: str = "") -> Maker:
        """A state is absent on a path that does not need the object."""
        kind = type(holder.target).__name__
        name = f"{owner or f'a {kind}'}[{key!r}]" if owner or type(key) is not str else repr(key)
        present = [state for state in states if state is not ABSENT]
        if type(holder) is Row and len(set(map(len, present))) > 1:
            raise Unjoinable(f"a {kind} that has other names varies in length")
        if any(key not in state for state in present):
            raise Unjoinable(f"{name} is set on one path only")
        if type(holder) is Whole and any(state != present[0] for state in present):
            raise Unjoinable(f"a {kind} differs from path to path")
        self.outline.append(key)
        return self._join([x if x is ABSENT else x[key] for x in states], name)

    def _join(self, column: Sequence[Any], name: str, *, is_own: bool = False) -> Maker:
        """Places that have the same objects on every path have one object afterwards."""
        present = [each for each in column if each is not ABSENT]
        # What only a variable may hold is not shared with another place.
        is_special = is_own and (bool in map(pytype, present) or bool(self._variant_keys(present)))
        key = tuple(map(id, column)), is_special
        if key not in self._makers:
            number = len(self._makers)
            self._makers[key] = number, None, column
            self._makers[key] = number, self._maker(column, name, is_own), column
        number, make, _ = self._makers[key]
        if make is None:
            raise Unjoinable(f"{name} cannot be joined")
        self.outline.append(number)

        def once(results: Sequence[Any]) -> Any:
            if number not in self._made:
                self._made[number] = make(results)
            return self._made[number]

        return once

    def _stays(self, given: Any, count: int) -> bool:
        """Whether an object that `count` paths have is valid after them."""
        if type(given) in (StandIn, Value):
            return (given if type(given) is Value else given.tape_value).block.is_open
        if isinstance(given, SYMBOLIC):
            value = given.node.value or self._flow.recorder.arithmetic.scope.values.get(given.node)
            return value is not None and value.block.is_open
        if count > 1 or self._journal.has(given) or isinstance(given, torch.Tensor):
            return id(given) not in self._replaced
        return not isinstance(given, tuple | slice | Variant) and not is_copied(given)

    def _maker(self, column: Sequence[Any], name: str, is_own: bool) -> Maker:
        present = [each for each in column if each is not ABSENT]
        first, kind = present[0], pytype(present[0])
        is_one = all(each is first for each in present) and self._stays(first, len(present))
        if is_one or all(are_equal(first, each) for each in present):
            self._note_uses(column, None)
            self.outline.append(id(first) if not are_equal(first, first) else repr(first))
            return lambda _: first
        kinds = set(map(pytype, present))
        if is_own and (keys := self._variant_keys(present)):
            return self._of_options(column, keys, name)
        if kinds <= {list, RunList, Rows}:
            return self._of_lists(column, name)
        if len(kinds) > 1 and is_own and self._variables.are_results and are_scalars(present):
            return operator.itemgetter(self._column(column, name))
        if len(kinds) > 1:
            raise differing(name, first, next(x for x in present if pytype(x) is not kind))
        if kind in (torch.Tensor, Value, int, float, bool):
            return self._of_values(column, name, is_own)
        if issubclass(kind, tuple | slice):
            return self._of_tuples(column, name, is_own)
        if not is_copied(first):
            raise differing(name, first, next((x for x in present if x is not first), first))
        return self._of_objects(column, name)

    def _variant_keys(self, present: list[Any]) -> Collection[Any]:
        """None unless they are to become a Variant."""
        if not self._flow.plan.has_variants or self._variables.are_results:
            return ()
        keys = dict.fromkeys(key for each in present for key in options_of(each))
        return keys if len(keys) > 1 else ()

    def _of_options(self, column: Sequence[Any], keys: Collection[Any], name: str) -> Maker:
        options, parts = [each if each is ABSENT else options_of(each) for each in column], {}
        for key in keys:
            pairs = [(x, x) if x is ABSENT else x.get(key, (False, ABSENT)) for x in options]
            flags, values = zip(*pairs, strict=True)
            is_flag = key is bool
            parts[key] = (
                self._join(flags, name, is_own=True),
                self._join(values, name, is_own=is_flag),
            )
        self.outline.append([*keys])
        return lambda results: Variant(
            {key: (flag(results), value(results)) for key, (flag, value) in parts.items()}
        )

    def _column(self, column: Sequence[Any], name: str) -> int:
        self.columns.append(column)
        self.names.append(name)
        self.outline.append("column")
        return len(self.columns) - 1

    def _of_values(self, column: Sequence[Any], name: str, is_own: bool) -> Maker:
        present = [each for each in column if each is not ABSENT]
        first, is_result = present[0], is_own and self._variables.are_results
        if isinstance(first, torch.Tensor):
            for each in present:
                if each.dtype != first.dtype or (each.ndim != first.ndim and not is_result):
                    raise differing(name, first, each)
                if any(not key.startswith(("tape_", "_")) for key in vars(each)):
                    raise Unjoinable(f"{name} is a tensor with attributes of its own")
        plain = [each for each in present if type(each) in (bool, int, float)]
        is_flag = pytype(first) is bool and bool(plain or Flag in map(type, present))
        is_wary = self._flow.plan.caution >= Caution.constants_stay_apart
        if (is_flag and not is_own) or (is_wary and len(plain) > 1 and not (is_flag or is_result)):
            raise differing(name, first, present[-1])
        index = self._column(column, name)

        def make(results: Sequence[Any]) -> Any:
            is_symbolic = is_flag and type(results[index]) is not bool
            return Flag(results[index].node) if is_symbolic else results[index]  # type: ignore[no-untyped-call]

        return make

    def _of_tuples(self, column: Sequence[Any], name: str, is_own: bool) -> Maker:
        rows = [(x.start, x.stop, x.step) if type(x) is slice else x for x in column]
        present = [each for each in rows if each is not ABSENT]
        if other := [each for each in present if len(each) != len(present[0])]:
            raise differing(name, present[0], other[0])
        kind, is_result = type(next(x for x in column if x is not ABSENT)), is_own
        is_result &= self._variables.are_results
        parts = [
            self._join([x if x is ABSENT else x[i] for x in rows], f"{name}[{i}]", is_own=is_result)
            for i in range(len(present[0]))
        ]
        self.outline.append(kind)

        def make(results: Sequence[Any]) -> Any:
            items = [part(results) for part in parts]
            if kind is slice:
                return slice(*items)
            is_named = pytree.is_namedtuple_class(kind)
            return tuple.__new__(kind, items) if is_named else kind(items)

        return make

    def _note_uses(self, column: Sequence[Any], use: Any, name: str = "a value") -> None:
        for path, given in enumerate(column):
            if self._uses.setdefault((path, id(given)), use) is not use and given is not ABSENT:
                raise Unjoinable(f"{name} has another name on some paths only")

    def _states(self, column: Sequence[Any], name: str) -> list[Any]:
        """For each path, what each holder of its object has. They are about to be copied."""
        self._note_uses(column, column, name)
        found = []
        for path, given in zip(self._paths, column, strict=True):
            old = self._journal.holders_of(given)
            if old is not None and not self._replace(given):
                raise Unjoinable(f"{name} is another object on each path, and has other names")
            found.append(given if given is ABSENT else [*map(path.items, old or holders_of(given))])
        return found

    def _of_lists(self, column: Sequence[Any], name: str) -> Maker:
        states = self._states(column, name)
        rows = [
            x if x is ABSENT else [*x[0].values()] if type(given) is list else x[0]["contents"]
            for given, x in zip(column, states, strict=True)
        ]
        lengths = {len(x) if type(x) is list else None for x in rows if x is not ABSENT}
        if len(lengths) == 1 and None not in lengths:
            return self._of_objects(column, name)
        # A list of tuples is a tuple of lists.
        tuples = [each for row in rows for each in (row if type(row) is list else [row])]
        widths = {len(each) if type(each) is tuple else 0 for each in tuples if each is not ABSENT}
        if len(widths) > 1 or not (width := widths.pop()):
            if any(type(row) is tuple for row in rows):
                raise Unjoinable(f"{name} varies in length, and has items of different kinds")
            index = self._column(rows, name)
            return lambda results: RunList(self._flow, results[index])
        indices = [
            self._column([_field(row, field) for row in rows], name) for field in range(width)
        ]
        return lambda results: Rows(self._flow, tuple(results[index] for index in indices))

    def _of_objects(self, column: Sequence[Any], name: str) -> Maker:
        states = self._states(column, name)
        first = next(each for each in column if each is not ABSENT)
        parts = []
        for index, holder in enumerate(holders_of(first)):
            items = [each if each is ABSENT else each[index] for each in states]
            if holder.target is first:
                _require_same_order([each for each in items if each is not ABSENT], name)
            keys = dict.fromkeys(key for each in items if each is not ABSENT for key in each)
            parts.append({key: self._join_key(holder, items, key, name) for key in keys})
        self.outline.append(type(first))

        def make(results: Sequence[Any]) -> Any:
            made = copy.copy(first)
            for holder, makers in zip(holders_of(made), parts, strict=True):
                holder.write({key: each(results) for key, each in makers.items()})
            return made

        return make
