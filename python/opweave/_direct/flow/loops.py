"""Makes a Loop of a round of Python's code, by running that until its types settle."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from opweave._direct.flow import steps
from opweave._direct.flow.branches import assume_again, lift_assumptions
from opweave._direct.flow.forks import follow, why_it_ends
from opweave._direct.flow.joins import Join
from opweave._direct.flow.journal import Journal
from opweave._direct.flow.kinds import ABSENT, Kind, Span
from opweave._direct.flow.paths import Path, Variables
from opweave._direct.flow.plan import Region, Unjoinable
from opweave._direct.flow.router import LOOP_BODY, Flow
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.tape import Block, Operator, Value

NO_LIMIT = (1 << 63) - 1
_MOST_TRIALS = 8


def _run_loop(limit: int, goes_on: bool, *rest: Any) -> Any:
    *carried, body = rest
    for number in range(limit):
        if not goes_on:
            break
        goes_on, *carried = body(number, *carried)
    return carried


LOOP = Operator("prim::Loop", _run_loop)


class Loop:
    """`round_` takes the round's number, and tells whether another follows."""

    def __init__(
        self, flow: Flow, region: Region, variables: Variables, round_: Callable[[Any], Any]
    ) -> None:
        self._flow, self._recorder, self._kinds = flow, flow.recorder, flow.kinds
        self._region, self._variables, self._round = region, variables, round_
        self._source = flow.recorder.sources.current()

    def run(self, limit: Any, starts: Any) -> None:
        flow = self._flow
        if obstacle := flow.plan.why_no_subgraph(self._source):
            flow.plan.assume(self._source, obstacle)
        try:
            with contextlib.closing(self._variables.journal(flow.watch.journals)) as journal:
                self._emit(*self._settle(journal, limit), limit, starts)
        except Unjoinable as error:
            flow.plan.fail(self._region, str(error))

    def _settle(self, journal: Journal, limit: Any) -> tuple[Join, list[Kind], list[Any], Path]:
        """Each trial starts from what covers the first state, and those after all earlier ones."""
        recorder, paths = self._recorder, [Path(dead=self._variables.dead())]
        join, kinds = Join(self._flow, journal, self._variables, paths), list[Kind]()
        first_epoch = recorder.epoch
        for _ in range(_MOST_TRIALS):
            # What a round writes is no constant in the next.
            counted_on_constants = recorder.epoch == first_epoch
            paths.append(self._try(journal, join, kinds, limit))
            outline = join.outline
            join.close()
            wider = Join(self._flow, journal, self._variables, paths)
            initial, wider_kinds = self._cover(wider, len(paths))
            is_settled = (wider.outline, wider_kinds) == (outline, kinds)
            if is_settled and not (counted_on_constants and recorder.epoch != first_epoch):
                assert paths[-1].block is not None
                paths[-1].block.outputs += wider.take(len(paths) - 1)
                return wider, kinds, initial, paths[-1]
            join, kinds = wider, wider_kinds
        raise Unjoinable("what the loop carries keeps changing its form")

    def _try(self, journal: Journal, join: Join, kinds: list[Kind], limit: Any) -> Path:
        flow, recorder = self._flow, self._recorder

        def body() -> None:
            number = flow.kinds.show(block.inputs[0])
            if isinstance(limit, SYMBOLIC) and isinstance(is_within := number < limit, SYMBOLIC):
                recorder.arithmetic.learn(is_within.node, True)
            join.write(block.inputs[1:])
            block.outputs = [recorder.taken(self._round(number))]

        with recorder.inner_block() as block:
            counter = self._kinds.of(0)._replace(sizes=(Span(0, None),))
            block.inputs = list(map(self._kinds.value, [counter, *kinds]))
            error = follow(flow, journal, lambda: flow.within([self._region], body, LOOP_BODY))
            path = Path(block, recorder.arithmetic.scope, dead=self._variables.dead())
        path.changes = journal.undo()
        if error is not None:
            raise Unjoinable(why_it_ends(error))
        return path

    def _cover(self, join: Join, count: int) -> tuple[list[Any], list[Kind]]:
        """The first values of what is carried, and the kinds that hold for every round."""
        kinds = self._kinds
        initial, covering = [], []
        for name, first, *later in zip(join.names, *map(join.take, range(count)), strict=True):
            try:
                seen = [kinds.of(each) for each in later if each is not ABSENT]
                initial.append(kinds.filler(kinds.widest(seen)) if first is ABSENT else first)
                kind = kinds.widest([kinds.of(initial[-1]), *seen])
            except Unjoinable as error:
                raise Unjoinable(f"{name} {error}") from None
            covering.append(kind._replace(sizes=tuple(map(_open_ended, kind.sizes))))
        return initial, covering

    def _emit(
        self, join: Join, kinds: list[Kind], initial: list[Any], last: Path, limit: Any, starts: Any
    ) -> None:
        recorder, body = self._recorder, last.block
        assert body is not None
        assert last.scope is not None
        pairs = zip(body.outputs, body.inputs, strict=True)
        body.outputs = [before if after is ABSENT else after for after, before in pairs]
        if starts is True and body.outputs[0] is True and limit is not NO_LIMIT:
            counted = zip(kinds, initial, body.inputs[1:], body.outputs[1:], strict=True)
            kinds = [self._after_all_rounds(*each, limit) for each in counted]
        assumptions = lift_assumptions(body)
        with recorder.resumed(body, last.scope):
            for each in assumptions:
                self._carry_check(body, each.args[0])
        steps.prune(body)
        if len(body.inputs) > 1 or any(map(steps.writes, body.steps)):
            given = [limit, starts, *initial, *[True] * len(assumptions), body]
            step = recorder.record(LOOP, given, None)
            step.source, step.region = self._source, self._region
            checks = [self._kinds.of(True)] * len(assumptions)
            step.results = [self._kinds.value(each, step) for each in kinds + checks]
            for each, holds in zip(assumptions, step.results[len(kinds) :], strict=True):
                assume_again(recorder, each, holds, self._region)
            join.write(step.results[: len(kinds)])
            recorder.decisions.note(self._source, "a Loop")
        else:
            join.write([])
        join.note_writes()
        join.close()

    def _carry_check(self, body: Block, condition: Value) -> None:
        """The loop ends in the first round that breaks it."""
        show, recorder = self._kinds.show, self._recorder
        recorder.arithmetic.scope.answers.clear()
        recorder.arithmetic.scope.facts.clear()
        body.inputs.append(self._kinds.value(self._kinds.of(True)))
        body.outputs.append(condition)
        body.outputs[0] = recorder.taken(show(condition) & show(body.outputs[0]))

    def _after_all_rounds(
        self, kind: Kind, first: Any, before: Any, after: Any, count: Any
    ) -> Kind:
        """A size that grows by the same in each round is known at the end."""
        typist, sizes = self._recorder.arithmetic.typist, list(kind.sizes)
        rounds = count if type(count) is int else count.node.size
        given = (self._kinds.of(each).sizes for each in (first, before, after))
        for axis, (start, old, new) in enumerate(zip(*given, strict=False)):
            if type(sizes[axis]) is Span and not (kind.form.is_list and axis):
                growth = typist.subtract(new, old)
                if self._kinds.is_visible(growth):
                    sizes[axis] = typist.add(start, typist.multiply(growth, rounds))
        return kind._replace(sizes=tuple(sizes))


def _open_ended(size: Any) -> Any:
    """Only so few ranges that they soon settle."""
    if type(size) is not Span:
        return size
    return Span(None if size.lowest is None or size.lowest < 0 else min(size.lowest, 1), None)
