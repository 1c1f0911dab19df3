"""Makes one If of two arms that have run, or less than that where it can."""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

from opweave._direct.flow import formulas, steps
from opweave._direct.flow.kinds import ABSENT, Kinds
from opweave._direct.flow.plan import Plan, Region, Unjoinable
from opweave._direct.recorder import Recorder
from opweave._direct.tape import ASSUME, Block, Operator, Source, Step, Value

IF = Operator("prim::If", lambda test, first, second: first() if test else second())


class Decision(NamedTuple):
    condition: Value
    source: Source
    region: Region


def lift_assumptions(block: Block) -> list[Step]:
    """Takes them out. Within a subgraph, a check would go with the result that nothing reads."""
    lifted = [step for step in block.steps if step.op is ASSUME]
    block.steps = [step for step in block.steps if step.op is not ASSUME]
    return lifted


def assume_again(recorder: Recorder, assumption: Step, holds: Any, region: Region) -> None:
    if holds is not True:
        step = recorder.record(ASSUME, [holds, *assumption.args[1:]], None)
        step.source, step.region = assumption.source, region


class Branch:
    """The arms are closed blocks with as many outputs, of which some may be absent."""

    def __init__(
        self, recorder: Recorder, mover: steps.Mover, decision: Decision, arms: list[Block]
    ) -> None:
        self._recorder, self._mover, self._kinds = recorder, mover, Kinds(recorder)
        self._decision = decision
        self._arms = arms

    def join(self, plan: Plan, names: list[str], *, any_rank: bool) -> tuple[list[Any], str]:
        """Gives the results, and what the decision became. Raises Unjoinable."""
        arms, count = self._arms, len(names)
        assumptions = [(arm, step) for arm in arms for step in lift_assumptions(arm)]
        for arm in arms:
            arm.outputs += [step.args[0] if own is arm else True for own, step in assumptions]
            steps.prune(arm)
        self._hoist_common_steps()
        for arm in arms:
            self._hoist(arm, formulas.is_arithmetic)
        columns = list(zip(*(self._mover.renamed(arm).outputs for arm in arms), strict=True))
        results = list(map(self._without_node, columns))
        open_ = [index for index, result in enumerate(results) if result is None]
        is_same = all(a is ABSENT or b is ABSENT or a is b for a, b in columns)
        outcome = "the same either way" if is_same else "a formula"
        if open_ or any(steps.writes(step) for arm in arms for step in arm.steps):
            for side, arm in enumerate(arms):
                arm.outputs = [columns[index][side] for index in open_]
                steps.prune(arm)
            names = [names[index] if index < count else "" for index in open_]
            joined, outcome = self._with_nodes(plan, names, any_rank)
            for index, result in zip(open_, joined, strict=True):
                results[index] = result
        for (_, step), holds in zip(assumptions, results[count:], strict=True):
            assume_again(self._recorder, step, holds, self._decision.region)
        return results[:count], outcome

    def _is_outer(self, given: Any) -> bool:
        return type(given) is not Value or self._mover.renamed(given).block not in self._arms

    def _hoist(self, arm: Block, may_move: Callable[[Step], bool]) -> None:
        """Up to the first write that stays, as what follows may depend on it."""
        kept: list[Step] = []
        is_blocked = False
        for step in arm.steps:
            is_write = steps.writes(step)
            is_free = not is_blocked or formulas.is_arithmetic(step)
            is_free &= not (is_write and kept) and all(map(self._is_outer, steps.reads(step)))
            if is_free and may_move(step):
                self._mover.adopt(step)
            else:
                kept.append(step)
                is_blocked |= is_write
        arm.steps = kept

    def _hoist_common_steps(self) -> None:
        first, second = self._arms
        # Between two writes of the second arm, its steps may change places.
        stretches: list[Any] = [collections.defaultdict(list)]
        for step in second.steps:
            if steps.writes(step):
                stretches += [step, collections.defaultdict(list)]
            else:
                stretches[-1][id(step.op)].append(step)
        gone = set()

        def has_twin(step: Step) -> bool:
            if steps.writes(step):
                is_next = len(stretches) > 1 and not any(stretches[0].values())
                if not (is_next and self._mover.unify(step, stretches[1])):
                    return False
                gone.add(stretches[1])
                del stretches[:2]
                return True
            candidates = stretches[0][id(step.op)]
            twin = next((x for x in candidates if self._mover.unify(step, x)), None)
            if twin is not None:
                candidates.remove(twin)
                gone.add(twin)
            return twin is not None

        self._hoist(first, has_twin)
        second.steps = [step for step in second.steps if step not in gone]

    def _without_node(self, column: tuple[Any, ...]) -> Any:
        """None if the value must come from an arm."""
        if not all(map(self._is_outer, column)):
            return None
        first, second = column
        if first is ABSENT or second is ABSENT:
            return second if first is ABSENT else first
        is_number = all(formulas.is_number(each) for each in column)
        if first is second or (is_number and self._mover.are_same(first, second)):
            return first
        if is_number and self._kinds.of(first).form == self._kinds.of(second).form:
            decision = self._decision
            return formulas.choose(
                self._recorder, decision.condition, first, second, decision.region
            )
        return None

    def _with_nodes(self, plan: Plan, names: list[str], any_rank: bool) -> tuple[list[Any], str]:
        recorder, kinds, arms = self._recorder, self._kinds, self._arms
        condition, source, region = self._decision
        for arm, other in (arms, arms[::-1]):
            with recorder.resumed(arm, recorder.arithmetic.scope.inner()):
                for index, given in enumerate(other.outputs):
                    if arm.outputs[index] is ABSENT:
                        arm.outputs[index] = kinds.filler(kinds.of(given))
        joined = []
        for name, *column in zip(names, *(arm.outputs for arm in arms), strict=True):
            try:
                joined.append(kinds.widest(list(map(kinds.of, column)), any_rank=any_rank))
            except Unjoinable as error:
                raise Unjoinable(f"{name} {error}") from None
        obstacle = plan.why_no_subgraph(source)
        flat = formulas.Flattening(recorder, self._mover, condition, arms, region)
        results = flat.pad() or flat.select(at_any_cost=obstacle is not None)
        if results is not None:
            return results, "a formula"
        if obstacle is not None:
            plan.assume(source, obstacle)
        answer = recorder.decisions.hint(condition)
        examples = [None] * len(joined) if answer is None else arms[not answer].outputs
        step = recorder.record(IF, [condition, *arms], None)
        step.source, step.region = source, region
        step.results = [
            kinds.value(x, step, like) for x, like in zip(joined, examples, strict=True)
        ]
        return step.results, "an If"
