"""Runs a region once for each way through it, and joins the paths."""

from __future__ import annotations

import contextlib
import dataclasses
import dis
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from opweave._direct import sources
from opweave._direct.flow.branches import Branch, Decision
from opweave._direct.flow.joins import Join
from opweave._direct.flow.journal import Journal
from opweave._direct.flow.paths import Path, Variables
from opweave._direct.flow.plan import Region, Unjoinable
from opweave._direct.flow.router import Flow
from opweave._direct.flow.steps import Mover
from opweave._direct.flow.watch import Stopped
from opweave._direct.lookahead import may_be_caught
from opweave._direct.numbers import SYMBOLIC, Node
from opweave._direct.tape import Block, Source, Step, Value, values_in
from opweave._torch import private
from opweave.errors import CaptureError

MOST_PATHS = 16
DEEPEST = 12
# With those of all regions within it.
MOST_PATHS_IN_ALL = 4096


def why_it_ends(error: BaseException) -> str:
    said = str(error).partition("\n")[0]
    is_ours = isinstance(error, Stopped | CaptureError)
    return said if is_ours else f"it raises {type(error).__name__} ({said})"


def follow(flow: Flow, journal: Journal, action: Callable[[], Any]) -> BaseException | None:
    """Runs one path, and gives what went wrong on it, even if the model has caught that."""
    recorder, watch = flow.recorder, flow.watch
    before, dtype = (recorder.failure, watch.stop), torch.get_default_dtype()
    recorder.failure = watch.stop = None
    try:
        with watch.over(journal):
            action()
        if torch.get_default_dtype() != dtype:
            raise Stopped("it changes the default dtype")
        return watch.stop or recorder.failure
    except (Exception, Stopped, SystemExit) as error:
        return watch.stop or recorder.failure or error
    except BaseException:
        journal.undo()
        raise
    finally:
        recorder.failure, watch.stop = before
        torch.set_default_dtype(dtype)


def _is_raised_on_purpose(error: BaseException) -> bool:
    """By the model, so eager PyTorch has no result on this path either."""
    last = error.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is None or sources.is_library(last.tb_frame.f_code):
        return False
    name = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    is_miscounted = name == "UNPACK_SEQUENCE" and type(error) is ValueError
    return name == "RAISE_VARARGS" or is_miscounted or type(error) is ZeroDivisionError


class _Turn(NamedTuple):
    """A decision on a path, after so many steps. Its answer leaves the count of symbols so."""

    step_count: int
    condition: Value
    source: Source
    answer: bool
    symbol_count: int | None
    departures: int


@dataclasses.dataclass(eq=False)
class _Leaf:
    path: Path
    turns: list[_Turn] = dataclasses.field(default_factory=list)
    error: BaseException | None = None
    # Whether it raises just where eager PyTorch does.
    is_assertion: bool = False
    outputs: list[Any] = dataclasses.field(default_factory=list)

    def steps_before(self, turn: int) -> list[Step]:
        """Those since the turn before."""
        assert self.path.block is not None
        ends = [0, *(each.step_count for each in self.turns), None]
        return self.path.block.steps[ends[turn] : ends[turn + 1]]


class Fork:
    block: Block

    def __init__(self, flow: Flow, regions: Sequence[Region], variables: Variables) -> None:
        self._flow, self._recorder = flow, flow.recorder
        self._regions, self._region, self._variables = regions, regions[0], variables
        self._mover = Mover(flow.recorder)
        self._leaves: list[_Leaf] = []
        self._forced: list[_Turn] = []
        self._most_symbols = 0

    def run(self, action: Callable[[], Any]) -> None:
        flow = self._flow
        flow.path_count *= bool(flow.forks)
        flow.forks.append(self)
        try:
            with contextlib.closing(self._variables.journal(flow.watch.journals)) as journal:
                if self._explore(journal, action):
                    self._join(journal)
        except Unjoinable as error:
            flow.plan.fail(self._region, str(error))
        finally:
            flow.forks.pop()
            # See Journal.close.
            for raised in filter(None, (leaf.error for leaf in self._leaves)):
                traceback.clear_frames(raised.__traceback__)
            self._leaves.clear()

    def answer(self, node: Node) -> bool:
        flow, recorder, turns = self._flow, self._recorder, self._leaves[-1].turns
        value, source = recorder.value_of(node), recorder.sources.current()
        if self._variables.is_guard and not turns and value.step is not None:
            source = value.step.source  # that of the branch which left early
        depth = sum(len(fork.turns) for fork in flow.forks)
        if depth >= DEEPEST:
            flow.plan.assume(source, f"branches lie more than {DEEPEST} deep")
        if len(turns) < len(self._forced):
            answer, count = self._forced[len(turns)][3:5]
            recorder.arithmetic.symbol_count = self._most_symbols if count is None else count
        else:
            answer = recorder.decisions.hint(value) is not False
        count, departures = recorder.arithmetic.symbol_count, flow.watch.departures
        turns.append(_Turn(len(self.block.steps), value, source, answer, count, departures))
        return answer

    @property
    def turns(self) -> list[_Turn]:
        """Of the path that is running."""
        return self._leaves[-1].turns if self._leaves else []

    def _explore(self, journal: Journal, action: Callable[[], Any]) -> bool:
        """False if there was nothing to decide."""
        flow, recorder = self._flow, self._recorder
        start, epochs = (recorder.epoch, recorder.arithmetic.symbol_count), {recorder.epoch}
        pending: list[list[_Turn]] = [[]]
        while pending:
            self._forced = pending.pop()
            recorder.epoch, recorder.arithmetic.symbol_count = start
            with recorder.inner_block() as self.block:
                leaf = _Leaf(Path(self.block, recorder.arithmetic.scope))
                self._leaves.append(leaf)
                leaf.error = follow(flow, journal, lambda: flow.within(self._regions, action, self))
                leaf.path.dead = self._variables.dead()
            if not leaf.turns and not self._forced:
                self._go_straight(journal, leaf)
                return False
            leaf.path.changes = journal.undo()
            self._most_symbols = max(self._most_symbols, recorder.arithmetic.symbol_count)
            epochs.add(recorder.epoch)
            self._judge(leaf)
            for index, turn in list(enumerate(leaf.turns))[len(self._forced) :]:
                other = turn._replace(answer=not turn.answer, symbol_count=None)
                pending.append([*leaf.turns[:index], other])
        recorder.epoch, recorder.arithmetic.symbol_count = max(epochs), self._most_symbols
        return True

    def _go_straight(self, journal: Journal, leaf: _Leaf) -> None:
        if isinstance(leaf.error, Stopped | CaptureError):
            journal.undo()
            raise Unjoinable(why_it_ends(leaf.error))
        recorder = self._recorder
        recorder.block.steps += self.block.steps
        for value in values_in([step.results for step in self.block.steps]):
            value.block = recorder.block
        vars(recorder.arithmetic.scope).update(vars(leaf.path.scope))
        if leaf.error is not None:
            raise self._leaves.pop().error  # type: ignore[misc]

    def _judge(self, leaf: _Leaf) -> None:
        flow = self._flow
        if len(leaf.turns) < len(self._forced):
            raise Unjoinable("the code does not do the same each time")
        if leaf.error is not None and _is_raised_on_purpose(leaf.error):
            if may_be_caught(private.frame(), self._recorder.sources.root):
                raise Unjoinable("one path raises an exception, which may be caught")
            leaf.is_assertion = flow.watch.departures == leaf.turns[0].departures
        flow.path_count += 1
        count = sum(each.error is None for each in self._leaves)
        if count > MOST_PATHS or len(self._leaves) > 4 * MOST_PATHS:
            flow.plan.try_variants()
            reason = f"there are more than {MOST_PATHS} paths that do not join"
            flow.plan.assume(leaf.turns[-1].source, reason)
        if flow.path_count > MOST_PATHS_IN_ALL:
            reason = f"its branches have more than {MOST_PATHS_IN_ALL} paths"
            flow.plan.assume(leaf.turns[-1].source, reason)

    def _join(self, journal: Journal) -> None:
        live = [leaf for leaf in self._leaves if leaf.error is None]
        if not live:
            other = next((leaf for leaf in self._leaves if not leaf.is_assertion), None)
            if other is None or other.error is None:
                raise self._leaves.pop().error  # type: ignore[misc]
            self._flow.plan.assume(other.turns[0].source, why_it_ends(other.error))
        for leaf in live:
            if any(self._recorder.decisions.hint(each.condition) is None for each in leaf.turns):
                self._flow.traces += filter(None, [leaf.path.plain_changes()])
        join = Join(self._flow, journal, self._variables, [leaf.path for leaf in live])
        for index, leaf in enumerate(live):
            leaf.outputs = join.take(index)
        join.write(self._merge(self._leaves, 0, join.names))
        join.note_writes()
        join.close()

    def _merge(self, leaves: list[_Leaf], depth: int, names: list[str]) -> list[Any]:
        """Of paths with the same first `depth` answers. Their steps go to the present block."""
        recorder, mover = self._recorder, self._mover
        lead, *others = (leaf for leaf in leaves if leaf.error is None)
        shared = Block(steps=lead.steps_before(depth))
        for other in others:
            given = [x.turns[depth].condition for x in (lead, other) if depth < len(x.turns)]
            is_same = mover.are_same(shared, Block(steps=other.steps_before(depth)))
            if not (is_same and len(given) == 2 and mover.are_same(*given)):
                raise Unjoinable("the code does not do the same each time")
        for step in shared.steps:
            mover.adopt(step)
        if depth == len(lead.turns):
            return mover.renamed(lead.outputs)  # type: ignore[no-any-return]
        turn = lead.turns[depth]
        decision = Decision(mover.renamed(turn.condition), turn.source, self._region)
        sides = [[x for x in leaves if x.turns[depth].answer is each] for each in (True, False)]
        if all(leaf.error is not None for leaf in sides[turn.answer]):
            self._cut(decision, turn.answer, sides[turn.answer])
            return self._merge(sides[not turn.answer], depth + 1, names)
        arms = []
        for side in sides:
            with recorder.inner_block() as arm:
                arm.outputs = self._merge(side, depth + 1, names)
            arms.append(arm)
        branch = Branch(recorder, mover, decision, arms)
        results, outcome = branch.join(self._flow.plan, names, any_rank=self._variables.are_results)
        recorder.decisions.note(turn.source, outcome)
        return results

    def _cut(self, decision: Decision, answer: bool, ended: list[_Leaf]) -> None:
        """No path with the other answer comes through."""
        recorder = self._recorder
        condition = self._flow.kinds.show(decision.condition)
        holds = condition if answer else recorder.arithmetic.apply("sym_not", condition)
        error = next((leaf.error for leaf in ended if not leaf.is_assertion), None)
        if error is None:
            recorder.decisions.note(decision.source, "an assertion")
        elif isinstance(holds, SYMBOLIC):
            why = f"on the other path, {why_it_ends(error)}"
            recorder.decisions.assume(holds, answer, why, decision.source).region = self._region
            self._flow.has_cut_paths = True
        recorder.arithmetic.learn(condition.node, answer)


def run_region(
    flow: Flow,
    regions: Sequence[Region],
    action: Callable[[], Any],
    variables: Callable[[], Variables],
    *,
    is_armed: bool = False,
) -> None:
    """`action` leaves all its results in the variables, as it may run several times."""
    if flow.plan.forks_at(regions[0], is_armed=is_armed):
        Fork(flow, regions, variables()).run(action)
    else:
        flow.within(regions, action)
