"""A running call of a rewritten function: the order of its statements, branches and loops."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from types import CellType
from typing import Any

import torch

from opweave._direct.flow import callees, router
from opweave._direct.flow.forks import run_region
from opweave._direct.flow.loops import NO_LIMIT, Loop
from opweave._direct.flow.paths import Variables
from opweave._direct.flow.series import Series, is_dynamic, is_series, series_of
from opweave._direct.flow.variants import Variant
from opweave._direct.numbers import SYMBOLIC, Flag
from opweave._direct.stand_in import StandIn
from opweave._rewrite.statements import Function, Statement
from opweave._rewrite.variables import Names

# Whether the statements that follow are left out, the loop ends, and the function does. Each
# implies those before it. After a join they may be symbolic.
_EXITS = _SKIPPING, _BREAKING, _RETURNING = "<skipping>", "<breaking>", "<returning>"
_RESULT, _TEST = "<the result>", "<the test>"
_OWN: Names = frozenset([*_EXITS, _RESULT])
_FLAGS = {"continue": (True, False, False), "break": (True, True, False), "return": (True,) * 3}
# The first rounds may differ from the rest, as where a variable starts as None.
_MOST_PEELED = 2
# Past the first, a known number of rounds that may end early is a Loop; past the second it is
# no row of Ifs.
_FEW_ROUNDS, _MOST_GUARDED = 8, 256


class Call:
    """Outside a capture, as in another thread, it does just what the function did."""

    def __init__(self, function: Function, cells: Sequence[CellType], parts: Sequence[Any]) -> None:
        self._function, self._parts = function, parts
        self._cells = dict(zip(function.variables, cells, strict=True))
        self._cells |= {name: CellType(False) for name in _EXITS}
        self._cells |= {_RESULT: CellType(), _TEST: CellType()}
        self._flow: Any = router.current()
        if self._flow is not None and not self._flow.recorder.is_running:
            self._flow = None

    # What the rewritten code calls

    def run(self) -> Any:
        try:
            self.block(0)
            return self._cells[_RESULT].cell_contents
        finally:
            # The parts and the call hold each other, but what they hold must be free at once.
            self._parts, self._cells = (), {}

    def block(self, number: int) -> None:
        self._run(self._function.blocks[number])

    def clean_up(self, number: int) -> None:
        """A `finally` runs however the block before it was left."""
        pending = [bool(self._get(name)) for name in _EXITS]
        result = self._cells[_RESULT].cell_contents if pending[-1] else None
        self._go_on()
        self.block(number)
        if not self._get(_SKIPPING):
            self._set_exits(*pending)
            self._cells[_RESULT].cell_contents = result

    def leave(self, kind: str, result: Any) -> None:
        self._set_exits(*_FLAGS[kind])
        if kind == "return":
            self._cells[_RESULT].cell_contents = result

    def branch(self, number: int) -> None:
        statement = self._function.statements[number]
        self._test(statement)
        self._choose(
            (statement, "arms"),
            self._get(_TEST),
            functools.partial(self._run, statement.body),
            functools.partial(self._run, statement.otherwise),
            functools.partial(self._variables, [statement]),
        )

    def repeat(self, number: int) -> None:
        loop, tries = self._function.statements[number], 0
        self._test(loop)
        while (goes_on := self._get(_TEST)) is not False:
            if goes_on is not True:
                if self._becomes_loop(loop, tries, NO_LIMIT, goes_on, lambda _: self._again(loop)):
                    break
                if (reason := self._why_written_out(loop)) is not None:
                    self._assume_from_now_on(reason)
                tries += 1
                if not goes_on:
                    break
            self._again(loop)
        if loop.ends_only_by_return:
            self._set_exits(True, True, True)
        self._end(loop)

    def iterate(self, number: int) -> None:
        loop = self._function.statements[number]
        iterable = self._parts[loop.header]()
        items: Any = self._flow and series_of(self._flow, iterable)
        if not is_dynamic(items) or not self._iterate_in_graph(loop, items):
            self._write_out(loop, iterable, items)
        self._end(loop)

    def read(self, value: Any) -> Any:
        value = self.chosen(value)
        return bool(value) if type(value) is Flag else value

    def chosen(self, value: Any) -> Any:
        return value.read() if type(value) is Variant else value

    def outgrows(self, items: Any, more: Any) -> bool:
        """Whether a plain list is extended by a number of items that varies."""
        return type(items) is list and is_series(more)

    def spread(self, items: Any) -> Any:
        return items.to_list() if is_series(items) else [*items]

    def joined(self, is_tuple: bool, *parts: Any) -> Any:
        is_varying = any(map(is_series, parts))
        whole = callees.joined(self._flow, is_tuple, parts) if is_varying else NotImplemented
        if whole is NotImplemented:
            return (tuple if is_tuple else list)(item for part in parts for item in part)
        return whole

    def repeated(self, items: Any, count: Any) -> Any:
        return callees.repeated(self._flow, items, count) if self._flow else items * count

    def unpacked(self, items: Any, count: int) -> Any:
        return callees.unpacked(self._flow, items, count) if self._flow else items

    def callee(self, function: Any) -> Any:
        return callees.callee(self._flow, function) if self._flow else function

    def iterator(self, function: Any) -> Any:
        return callees.iterator(self._flow, function) if self._flow else function

    def item(self, items: Any, index: Any) -> Any:
        return callees.pick(self._flow, items, index) if self._flow else items[index]

    def is_same(self, first: Any, second: Any) -> Any:
        pair = first, second
        if self._flow is None or first is second:
            return first is second
        if all(type(each) is bool or isinstance(each, torch.SymBool) for each in pair):
            return bool(first) == bool(second)
        if all(isinstance(each, torch.Tensor) for each in pair):
            for each in pair:
                if type(each) is StandIn and each.tape_value.has_twin:
                    self._flow.blame(each.tape_value, "Python asks which tensor it is")
        return False

    def negate(self, value: Any) -> Any:
        truth = self._truth(value)
        return not truth if type(truth) is bool else truth.node.arithmetic.apply("sym_not", truth)

    # Exits

    def _get(self, name: str) -> Any:
        """A bool, which is plain if the path tells it."""
        flag = self._cells[name].cell_contents
        known = flag if type(flag) is bool else flag.node.arithmetic.known(flag.node)
        return flag if known is None else known

    def _set_exits(self, *flags: Any) -> None:
        for name, flag in zip(_EXITS, flags, strict=True):
            self._cells[name].cell_contents = flag

    def _go_on(self) -> None:
        self._set_exits(False, False, False)
        del self._cells[_RESULT].cell_contents

    def _live(self, last: Statement, usual: Names, loop: Statement | None) -> Names:
        skipping, breaking, returning = map(self._get, _EXITS)
        live = last.live_throughout | _OWN | (usual if skipping is not True else frozenset())
        if loop is not None and returning is not True:
            live |= loop.live_after if breaking is not False else frozenset()
            may_continue = skipping is not False and breaking is not True
            live |= loop.live_between_rounds if may_continue else frozenset()
        return live - {_RESULT} if returning is False else live

    def _in_reach(self, statements: Sequence[Statement], live: Any, *more: str) -> Variables:
        names = _OWN.union(more, *(each.names for each in statements))
        return Variables(self._cells, live, statements[-1].live_throughout | {_RESULT}, names)

    def _variables(self, statements: Sequence[Statement]) -> Variables:
        last = statements[-1]
        return self._in_reach(statements, lambda: self._live(last, last.live_after, last.loop))

    def _between_rounds(self, loop: Statement, *more: str) -> Variables:
        def live() -> Names:
            return self._live(loop, loop.live_between_rounds, loop).union(more)

        return self._in_reach([loop], live, *more)

    # Statements and branches

    def _within(self, regions: Any, action: Any, variables: Any, *, is_armed: bool = False) -> None:
        if self._flow is None:
            action()
        else:
            run_region(self._flow, regions, action, variables, is_armed=is_armed)

    def _choose(self, region: Any, test: Any, first: Any, second: Any, variables: Any) -> None:
        def action() -> None:
            (first if test else second)()

        if type(test) is bool:
            action()
        else:
            self._within([region], action, variables, is_armed=not self._flow.why_no_forks())

    def _unless(self, region: Any, has_left: Any, leave: Any, go_on: Any, variables: Any) -> None:
        self._choose(
            region, has_left, leave, go_on, lambda: dataclasses.replace(variables(), is_guard=True)
        )

    def _run(self, statements: Sequence[Statement], *, is_region: bool = False) -> None:
        """`is_region` says that all of them are already one."""
        index = 0
        while index < len(statements) and (skipping := self._get(_SKIPPING)) is not True:
            statement, end = statements[index], index + 1
            rest = statement, "rest"
            has_rest = end < len(statements) and not (is_region and index == 0)
            if skipping is not False:
                # Each stretch has a guard of its own, so that the Ifs do not nest.
                while end < len(statements) and not statements[end - 1].may_exit:
                    end += 1
                self._run_guarded(statements[index:end], skipping)
            elif has_rest and self._flow and self._flow.plan.forks_at(rest):
                end = len(statements)
                action = functools.partial(self._run, statements[index:], is_region=True)
                self._within([rest], action, functools.partial(self._variables, statements[index:]))
            else:
                self._go_on()
                self._run_one(statement, [(statement, "whole"), *[rest] * has_rest])
            index = end

    def _run_one(self, statement: Statement, regions: list[Any]) -> None:
        try:
            self._within(regions, self._parts[statement.part], lambda: self._variables([statement]))
        except Exception:
            self._go_on()
            raise

    def _run_guarded(self, statements: Sequence[Statement], skipping: Any) -> None:
        def skip() -> None:
            self._cells[_SKIPPING].cell_contents = True
            if statements[0].loop is None:
                self._set_exits(True, True, True)

        def go_on() -> None:
            self._go_on()
            self._run(statements)

        variables = functools.partial(self._variables, statements)
        self._unless((statements[0], "guard"), skipping, skip, go_on, variables)

    def _truth(self, value: Any) -> Any:
        """A bool, which may be symbolic."""
        value = self.chosen(value)
        is_tensor = self._flow is not None and isinstance(value, torch.Tensor)
        if is_tensor and all(type(size) is not int or size == 1 for size in value.shape):
            value = value.item()
        if is_series(value):
            return value.length > 0
        if not isinstance(value, SYMBOLIC) or self._flow is None:
            return bool(value)
        return value if isinstance(value, torch.SymBool) else value != 0

    def _test(self, statement: Statement) -> None:
        def action() -> None:
            self._cells[_TEST].cell_contents = self._truth(self._parts[statement.header]())

        variables = functools.partial(self._in_reach, [statement], self._cells.keys, _TEST)
        self._within([(statement, "test")], action, variables)

    # Loops

    def _round(self, loop: Statement, *item: Any) -> Any:
        """Tells whether the loop is left."""
        self._go_on()
        if item:
            self._parts[loop.target](*item)
        self._run(loop.body)
        self._cells[_SKIPPING].cell_contents = self._cells[_BREAKING].cell_contents
        return self._get(_BREAKING)

    def _again(self, loop: Statement) -> Any:
        """A round of `while`, and its test."""

        def stop() -> None:
            self._cells[_TEST].cell_contents = False

        def test() -> None:
            self._go_on()
            self._test(loop)

        variables = functools.partial(self._between_rounds, loop, _TEST)
        self._unless((loop, "again"), self._round(loop), stop, test, variables)
        return self._get(_TEST)

    def _becomes_loop(
        self, loop: Statement, peeled: int, limit: Any, starts: Any, round_: Callable[[Any], Any]
    ) -> bool:
        region = loop, "loop", peeled
        if self._flow.why_no_forks() or peeled > _MOST_PEELED or region in self._flow.plan.failed:
            return False
        Loop(self._flow, region, self._between_rounds(loop), round_).run(limit, starts)
        return True

    def _why_written_out(self, loop: Statement) -> str | None:
        failed = self._flow.plan.failed
        reason = failed.get((loop, "loop", _MOST_PEELED)) and failed[loop, "loop", 0]
        if reason and not self._flow.why_no_forks():
            self._flow.plan.try_variants()
        return self._flow.why_no_forks() or (reason and f"it cannot be a Loop: {reason}")

    def _assume_from_now_on(self, reason: str) -> None:
        flow = self._flow
        if not flow.why_no_forks():
            flow.plan.assume(flow.recorder.sources.current(), reason)

    def _rest_becomes_loop(self, loop: Statement, items: Series, done: int, peeled: int) -> bool:
        def round_(number: Any) -> Any:
            return self.negate(self._round(loop, items.item(number + done)))

        starts, limit = self.negate(self._get(_BREAKING)), torch.sym_max(items.length - done, 0)
        return self._becomes_loop(loop, peeled, limit, starts, round_)

    def _iterate_in_graph(self, loop: Statement, items: Series) -> bool:
        if self._why_written_out(loop):
            return False
        for done in range(_MOST_PEELED + 1):
            if self._rest_becomes_loop(loop, items, done, done) or not items.length > done:
                break
            self._guarded_round(loop, items.item(done))
            if self._get(_BREAKING) is True:
                break
        return True

    def _guarded_round(self, loop: Statement, item: Any) -> None:
        round_ = functools.partial(self._round, loop, item)
        variables = functools.partial(self._between_rounds, loop)
        self._unless((loop, "round"), self._get(_BREAKING), lambda: None, round_, variables)

    def _write_out(self, loop: Statement, iterable: Any, items: Series | None) -> None:
        guarded, is_shared = 0, isinstance(iterable, Iterator) and not loop.owns_iterable
        for done, item in enumerate(self._iter(loop, iterable, items), 1):
            self._guarded_round(loop, item)
            breaking = self._get(_BREAKING)
            if type(breaking) is not bool:
                is_long = items is not None and not is_dynamic(items)
                is_long = is_long and items.length - done > _FEW_ROUNDS  # type: ignore[union-attr]
                if is_long and self._rest_becomes_loop(loop, items, done, guarded):  # type: ignore[arg-type]
                    return
                guarded += 1
                if guarded > _MOST_GUARDED:
                    step = self._flow.recorder.value_of(breaking.node).step
                    self._flow.plan.assume(
                        step.source, f"over {_MOST_GUARDED} rounds may end early"
                    )
                is_guarded = not is_shared and (loop, "round") not in self._flow.plan.failed
                breaking = False if is_guarded else bool(breaking)
            if breaking:
                return

    def _iter(self, loop: Statement, iterable: Any, items: Series | None) -> Iterator[Any]:
        if not is_dynamic(items):
            return iter(iterable)
        with self._flow.because(self._why_written_out(loop)):
            return iter(items)  # type: ignore[arg-type]

    def _end(self, loop: Statement) -> None:
        def leave() -> None:
            self._set_exits(*[self._cells[_RETURNING].cell_contents] * 3)

        def finish() -> None:
            self._go_on()
            self._run(loop.otherwise)

        breaking = self._get(_BREAKING) if loop.otherwise else True
        self._unless((loop, "else"), breaking, leave, finish, lambda: self._variables([loop]))
