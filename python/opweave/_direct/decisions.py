"""Gives Python the plain numbers that it asks for, and has the model check that they hold."""

from __future__ import annotations

from types import FrameType
from typing import Any

import torch

from opweave import _core
from opweave._direct import sources
from opweave._direct.arithmetic import OPS, Arithmetic
from opweave._direct.lookahead import shortcut
from opweave._direct.numbers import SYMBOLIC, Node
from opweave._direct.tape import (
    ASSUME,
    Extent,
    Operator,
    Place,
    Source,
    Step,
    Value,
    mapped,
    place_of,
    values_in,
)

# The core takes the result of an op that reads a layout to be what is recorded for it.
_LAYOUT_FACT = Operator("aten::sym_storage_offset", lambda _tensor: 1)


class Undecided(Exception):
    """Code that must hold for all inputs has asked about the example."""


class Decisions:
    # What forks for a decision, or says why it cannot.
    flow: Any

    def __init__(self, recorder: Any, arithmetic: Arithmetic) -> None:
        self._recorder = recorder
        self._arithmetic = arithmetic
        self.may_assume = True
        self.may_hash = self.wants_hash = False
        # The sizes that the main block has fixed, with why and where.
        self.fixed: dict[_core.Size, str] = {}
        # What became of the decisions of each line.
        self.outcomes: dict[Place, tuple[Source, dict[str, None]]] = {}
        self._hints: dict[Value, Any] = {}

    def note(self, source: Source, outcome: str) -> None:
        self.outcomes.setdefault(place_of(source), (source, {}))[1][outcome] = None

    def note_proof(self, frame: FrameType) -> None:
        if not sources.is_library(frame.f_code):
            self.note((frame.f_code, frame.f_lineno), "proved")

    def hint(self, value: Value) -> Any:
        """The number in the example, if that is known without computing a tensor; else None."""
        found = None if value.size is None else self._arithmetic.typist.hint(value.size)
        if found is not None:
            return value.type(found)
        step = value.step
        if step is None or type(step.op) is not Operator or "operator::" not in step.op.name:
            return None
        if value not in self._hints:
            given = mapped(self.hint, step.args)
            try:
                self._hints[value] = None if None in given else value.type(step.op(*given))
            except (ArithmeticError, TypeError, ValueError):
                return None
        return self._hints[value]

    def truth(self, number: Any, frame: FrameType, asked: Any) -> bool:
        """`frame` wants the truth of `asked`, which is this number or a tensor that holds it."""
        condition = number if isinstance(number, torch.SymBool) else number != 0
        if not isinstance(condition, SYMBOLIC):
            return bool(condition)
        node = condition.node
        known = self._arithmetic.known(node)
        if known is not None:
            self.note_proof(frame)
            return bool(known)
        root = self._recorder.sources.root
        found = shortcut(frame, root, is_bool=isinstance(asked, torch.SymBool))
        if found is None:
            return bool(self.fix(node))
        outcome = "an assertion" if found.is_fact else "the same either way"
        self.note(self._recorder.sources.current(), outcome)
        return self.expect(node, found.answer) if found.is_fact else found.answer

    def expect(self, node: Node, answer: bool = True) -> bool:
        """An assertion is dropped: where it fails, PyTorch has no result either."""
        known = self._arithmetic.known(node)
        if known is None and self._recorder.block is self._recorder.main:
            known = self.hint(self._recorder.value_of(node))
        if known is not None and known != answer:
            return not answer
        self._arithmetic.learn(node, answer)
        return answer

    def fix(self, node: Node) -> Any:
        """The number as it is on this path, or else in the example."""
        known = self._arithmetic.known(node)
        if known is not None:
            return known
        recorder = self._recorder
        value = recorder.value_of(node)
        if value.epoch == recorder.epoch:
            return node.pytype(recorder.compute(value))
        if not self.may_assume:
            raise Undecided
        answer = self.flow.settle(node)
        if type(answer) is not str:
            self._arithmetic.learn(node, answer)
            return answer
        return self._take_example(node, answer)

    def as_in_example(self, condition: Any, why: str) -> bool:
        """For what a fork would serve badly."""
        if not isinstance(condition, SYMBOLIC):
            return bool(condition)
        known = self._arithmetic.known(condition.node)
        if known is None and not self.may_assume:
            raise Undecided
        return bool(self._take_example(condition.node, why) if known is None else known)

    def _take_example(self, node: Node, why: str) -> Any:
        recorder = self._recorder
        hint = self.hint(value := recorder.value_of(node))
        answer = node.pytype(recorder.compute(value) if hint is None else hint)
        if answer != answer:
            raise recorder.refusal("Python asks for a number that is NaN in the example")
        if node.pytype is bool:
            condition = node.number if answer else self._arithmetic.apply("sym_not", node.number)
        else:
            condition = node.number == answer
        if isinstance(condition, SYMBOLIC):
            self.assume(condition, answer, why, recorder.sources.current())
            self._arithmetic.learn(condition.node, True)
        self._arithmetic.learn(node, answer)
        return answer

    def key(self, node: Node) -> Any:
        """Some libraries take the error for the sign to do without their caches."""
        self.wants_hash = True
        if not self.may_hash:
            raise TypeError("unhashable type: a size that is dynamic")
        return self.fix(node)

    def are_equal(self, first: Extent, second: Extent, tensor: Any, question: str) -> bool:
        """For sizes and strides of a tensor, which need not be values of the tape."""
        typist, recorder = self._arithmetic.typist, self._recorder
        equal = typist.equal(first, second)
        answer = typist.hint(equal)
        if answer is None:
            raise recorder.refusal(f"{question} depends on data, and matters to a write")
        holds = equal if answer else typist.subtract(1, equal)
        if not isinstance(holds, int):
            step = recorder.record(_LAYOUT_FACT, [tensor], holds)
            reason = f"{question} depends on this, and matters to a write"
            recorder.record(ASSUME, [step.results, reason, ""], None)
        return bool(answer)

    def assume(self, condition: Any, answer: Any, why: str, source: Source) -> Step:
        """The model checks the condition, which says that Python gets `answer`."""
        recorder = self._recorder
        is_spelled = recorder.block is recorder.main and condition.node.size is not None
        is_spelled = is_spelled and self._arithmetic.typist.hint(condition.node.size) is not None
        text = f"Python gets {answer!r} at {sources.place(source)}"
        reason = f"only that answer was captured, because {why}"
        if line := sources.text(source):
            reason += f": {line}"
        check: Step = recorder.record(ASSUME, (condition, reason, "" if is_spelled else text), None)
        check.source = source
        self.note(source, f"checked, because {why}")
        self.flow.watch.departures += 1
        step = recorder.value_of(condition.node).step
        if recorder.block is recorder.main and step and step.op is OPS["eq"]:
            varying = list(values_in(step.args))
            if len(varying) == 1 and varying[0].size is not None:
                self.fixed.setdefault(varying[0].size, f"{why} ({sources.place(source)})")
        return check
