"""Settles whether `reshape` and its kin copy, where that depends on sizes and a write cares."""

from __future__ import annotations

import math
from typing import Any

import torch

from opweave._direct.facts import MAY_RETURN_SELF, facts_of
from opweave._direct.inference import leaves
from opweave._direct.layouts import RESHAPING
from opweave._direct.recorder import Recorder, aten
from opweave._direct.tape import (
    Block,
    Extent,
    Operator,
    Step,
    Type,
    Value,
    operands,
    values_in,
    values_read,
)


def may_write(block: Block, watched: set[Value]) -> bool:
    """Whether a step may write one of these tensors. Their views are added to `watched`."""
    for step in block.steps if watched else ():
        if type(step.op) is Operator:
            inner = [each for each in leaves(step.args) if type(each) is Block]
            if any(may_write(each, watched) for each in inner):
                return True
            may_alias = bool(watched & set(values_read(step.args)))
        else:
            facts = facts_of(step.op)
            if any(watched & set(values_in(facts.argument(step, x))) for x in facts.written):
                return True
            is_alias = facts.is_view or facts.base in MAY_RETURN_SELF
            may_alias = is_alias and bool(watched & set(operands(step)))
        watched.update(values_in(step.results) if may_alias else ())
    return False


def doubts_that_matter(recorder: Recorder, outputs: list[Any]) -> set[int]:
    """Those of `recorder.doubts` with a write on one side that is read later on the other."""
    if not recorder.doubts:
        return set()
    steps, doubtful = recorder.main.steps, set(recorder.doubts)
    roots: dict[Value, Value] = {}
    writes: dict[Value, list[int]] = {}
    last_reads: dict[Value, float] = dict.fromkeys(recorder.weights, math.inf)
    for time, step in enumerate(steps):
        if type(step.op) is Operator or step.op is aten.sym_size.int:
            continue
        facts = facts_of(step.op)
        given = [roots.get(each, each) for each in operands(step)]
        last_reads |= {each: max(time, last_reads.get(each, 0)) for each in given}
        for name in facts.written:
            for each in values_in(facts.argument(step, name)):
                writes.setdefault(roots.get(each, each), []).append(time)
        if step not in doubtful and (
            facts.is_view or facts.writes or facts.base in MAY_RETURN_SELF
        ):
            roots |= dict.fromkeys(values_in(step.results), given[0]) if given else {}
    last_reads |= {roots.get(each, each): math.inf for each in values_in(outputs)}

    times = {step: time for time, step in enumerate(steps)}

    def matters(step: Step) -> bool:
        sides = roots.get(step.args[0], step.args[0]), step.results
        return any(
            times[step] < time < last_reads.get(read, 0)
            for written, read in (sides, sides[::-1])
            for time in writes.get(written, ())
        )

    return {index for index, step in enumerate(recorder.doubts) if matters(step)}


def call_unless_in_doubt(
    recorder: Recorder, op: Any, tensor: Any, *args: Any, **kwargs: Any
) -> Any:
    """Calls `reshape` or one of its kin. If asked to, it assumes what the example does."""
    result = recorder.call(op, (tensor, *args), kwargs)
    value = result.tape_value
    step, layouts = value.step, recorder.inference.layouts
    given: Type = step.args[0].type
    facts = facts_of(op)
    wanted = kwargs.get("memory_format", torch.contiguous_format)
    if given.layout is None or given.is_static or recorder.block is not recorder.main:
        return result
    is_reshape = facts.base in RESHAPING
    if value.type.layout is not None if is_reshape else layouts.fits(given, wanted):
        return result
    recorder.doubts.append(step)
    if len(recorder.doubts) - 1 not in recorder.settled:
        return result

    def same(a: Extent, b: Extent) -> bool:
        return recorder.decisions.are_equal(a, b, tensor, f"whether {facts.base} copies")

    shape = result.shape
    if (
        layouts.viewed(given, value.type.sizes, same)
        if is_reshape
        else layouts.fits(given, wanted, same)
    ):
        view = recorder.call(aten.view.default, (tensor, shape), {})
        view.tape_value.has_twin = step.args[0].has_twin = True
        return view
    copy = recorder.call(aten.clone.default, (tensor,), {"memory_format": wanted})
    return (
        recorder.call(aten.view.default, (copy, shape), {}) if facts.base != "contiguous" else copy
    )


def refuse_writes_after_made_up_strides(recorder: Recorder) -> None:
    """PyTorch may have taken a view where it would have copied, which only a write can show."""
    for value, (block, start) in recorder.made_up.items():
        base = value
        while base.step is not None and _is_view(base.step):
            base = operands(base.step)[0]
        watched = {base}
        for step in block.steps[:start]:
            if _is_view(step) and operands(step)[0] in watched:
                watched.update(values_in(step.results))
        if may_write(Block(steps=block.steps[start:]), watched):
            raise recorder.refusal(
                "within or after vmap or a gradient, the model writes to a tensor of which it is "
                "not known how it lies in memory"
            )


def _is_view(step: Step) -> bool:
    return type(step.op) is not Operator and facts_of(step.op).is_view
