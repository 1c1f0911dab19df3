"""Exact forms of a branch that need no If."""

from __future__ import annotations

from typing import Any

import torch

from opweave import _core
from opweave._direct.arithmetic import OPS
from opweave._direct.facts import facts_of
from opweave._direct.flow import steps
from opweave._direct.flow.kinds import Kinds
from opweave._direct.flow.plan import Region
from opweave._direct.recorder import Recorder, aten
from opweave._direct.stand_in import StandIn
from opweave._direct.tape import EITHER, Block, Operator, Step, Type, Value, operands, values_in

_DIVISIONS = {"operator::floordiv", "operator::mod"}
_PADS = {"pad", "constant_pad_nd"}
# At run time these can fail on data.
_PARTIAL = "index", "gather", "scatter", "embedding", "take", "one_hot", "nll", "select", "narrow"
_INTEGER_DIVISIONS = "div", "remainder", "fmod"
# These work at any size.
_TOTAL = frozenset(
    """sum mean amax amin max min prod any all arange zeros ones full new_zeros new_ones new_full
    scalar_tensor slice flatten cumsum linalg_vector_norm std var""".split()  # noqa: SIM905
)


def is_number(given: Any) -> bool:
    return (given.type if type(given) is Value else type(given)) in (int, float, bool)


def is_arithmetic(step: Step) -> bool:
    """On numbers, and of a kind that cannot fail."""
    if type(step.op) is not Operator:
        return step.op is aten.sym_size.int
    if step.op.name in _DIVISIONS:
        return type(step.args[1]) is not Value and step.args[1] != 0
    return step.op.name.startswith("operator::")


def choose(recorder: Recorder, condition: Value, first: Any, second: Any, region: Region) -> Any:
    """Between two numbers of one kind."""
    kinds = Kinds(recorder)
    test, a, b = map(kinds.show, (condition, first, second))
    kind = kinds.widest([kinds.of(first), kinds.of(second)])
    if kind.form.pytype is bool:
        apply = recorder.arithmetic.apply
        if type(b) is bool or type(a) is bool:
            is_first = type(a) is bool
            fixed, other = (a, b) if is_first else (b, a)
            gate = test if fixed == is_first else apply("sym_not", test)
            chosen = gate if type(other) is bool else apply("or_" if fixed else "and_", gate, other)
        else:
            chosen = apply("or_", apply("and_", test, a), apply("and_", apply("sym_not", test), b))
        return recorder.taken(chosen)
    answer = recorder.decisions.hint(condition)
    step = recorder.record(OPS["sym_ite"], [condition, first, second], None)
    step.results = kinds.value(kind, step, None if answer is None else (second, first)[answer])
    step.region = region
    kinds.show(step.results)
    return step.results


def _cannot_fail(typist: _core.Typist, step: Step) -> bool:
    """Even on a path whose conditions do not hold."""
    if type(step.op) is Operator:
        return is_arithmetic(step) or step.op is EITHER
    facts, given = facts_of(step.op), operands(step)
    tensors = [each.type for each in given if type(each.type) is Type]
    results = [each.type for each in values_in(step.results) if type(each.type) is Type]
    is_integral = any(not each.dtype.is_floating_point for each in results)
    if facts.base == "select" and len(given) == 1:
        return type(tensors[0].sizes[step.args[1]]) is int
    if any(word in facts.base for word in _PARTIAL) or not facts.name.startswith("aten::"):
        return False
    if is_integral and any(word in facts.base for word in _INTEGER_DIVISIONS):
        return type(step.args[1]) is not Value
    if facts.base == "item":
        return tensors[0].is_static
    if step.op is aten.sym_size.int or facts.base in _TOTAL:
        is_made = facts.base.endswith(("zeros", "ones", "full"))
        sizes = (x.size for x in values_in(step.args[len(tensors) :][:1]) if x.size is not None)
        return not is_made or all(typist.range(size)[0] >= 0 for size in sizes)
    # An axis that comes out as it went in has met no condition.
    going_in, coming_out = (
        {size for each in types for size in each.sizes if type(size) is not int}
        for types in (tensors, results)
    )
    takes_sizes = any(each.type is int for each in given) and not facts.is_pointwise
    return going_in == coming_out and not takes_sizes


class Flattening:
    """Each method gives the results, or None and leaves the arms as they are."""

    def __init__(
        self,
        recorder: Recorder,
        mover: steps.Mover,
        condition: Value,
        arms: list[Block],
        region: Region,
    ) -> None:
        self._recorder, self._mover = recorder, mover
        self._condition, self._arms, self._region = condition, arms, region

    def pad(self) -> list[Any] | None:
        """An arm that does not pad, pads by zero."""
        padding, idle = sorted(self._arms, key=lambda arm: not arm.steps)
        if idle.steps or len(padding.steps) != 1 or len(idle.outputs) != 1:
            return None
        (step,), (plain,) = padding.steps, idle.outputs
        if type(step.op) is Operator or facts_of(step.op).base not in _PADS:
            return None
        if step.args[0] is not plain or padding.outputs[0] is not step.results:
            return None
        order = 1 if padding is self._arms[0] else -1
        amounts = [
            each if each == 0 else self._choose(*(each, 0)[::order]) for each in step.args[1]
        ]
        padded = self._call(step.op, plain, amounts, *step.args[2:], **step.kwargs)
        return [self._either(padded, [plain])]

    def select(self, *, at_any_cost: bool) -> list[Any] | None:
        """Both arms are computed. That is cheap for masks."""
        kinds = Kinds(self._recorder)
        columns = list(zip(*(arm.outputs for arm in self._arms), strict=True))
        every = [step for arm in self._arms for step in arm.steps]
        for first, second in (map(kinds.of, column) for column in columns):
            is_tensor = first.form.pytype is torch.Tensor
            if first.form.is_list or (is_tensor and first[:2] != second[:2]):
                return None
            if first.form.dtype is not torch.bool and not at_any_cost:
                return None
        typist = self._recorder.arithmetic.typist
        is_cheap = not any(map(steps.writes, every)) and all(map(_is_of_masks, every))
        if not (at_any_cost or is_cheap) or not all(_cannot_fail(typist, x) for x in every):
            return None
        for side, arm in enumerate(self._arms):
            for step in arm.steps:
                self._run_regardless(step, 1 if side == 0 else -1)
        return [
            self._choose(*each) if is_number(each[0]) else self._either(self._where(*each), each)
            for each in columns
        ]

    def _run_regardless(self, step: Step, order: int) -> None:
        """What it writes is set back unless its arm is the one."""
        names = () if type(step.op) is Operator else facts_of(step.op).written
        targets = list(values_in([facts_of(step.op).argument(step, name) for name in names]))
        saved = [self._call(aten.clone.default, each) for each in targets]
        self._mover.adopt(step)
        for target, old in zip(targets, saved, strict=True):
            self._call(aten.copy_.default, target, self._where(*(target, old)[::order]))

    def _choose(self, first: Any, second: Any) -> Any:
        return choose(self._recorder, self._condition, first, second, self._region)

    def _where(self, first: Value, second: Value) -> Any:
        test = self._call(aten.scalar_tensor.default, self._condition, dtype=torch.bool)
        return self._call(aten.where.self, test, first, second)

    def _either(self, result: Value, sources: Any) -> Any:
        step = self._recorder.record(EITHER, [result, *sources], result.type)
        step.region, step.results.epoch = self._region, -1
        return step.results

    def _call(self, op: Any, *args: Any, **kwargs: Any) -> Any:
        recorder = self._recorder

        def shown(given: Any) -> Any:
            if type(given) is list:
                return list(map(shown, given))
            is_tensor = type(given) is Value and type(given.type) is Type
            return StandIn.of(recorder, given) if is_tensor else Kinds(recorder).show(given)

        return recorder.taken(recorder.call(op, shown(list(args)), kwargs))


def _is_of_masks(step: Step) -> bool:
    """It gives bools and positions, or a view."""
    results = (each.type for each in values_in(step.results) if type(each.type) is Type)
    is_view = type(step.op) is not Operator and facts_of(step.op).is_view
    return is_view or not any(each.dtype.is_floating_point for each in results)
