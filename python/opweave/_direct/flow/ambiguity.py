"""Finds joins whose result may be another tensor, where a write would show if it is."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

from opweave._direct.facts import MAY_RETURN_SELF, facts_of
from opweave._direct.flow import steps
from opweave._direct.flow.branches import IF
from opweave._direct.flow.loops import LOOP
from opweave._direct.recorder import aten
from opweave._direct.tape import Block, Operator, Step, Type, Value, operands, values_in


@dataclasses.dataclass(eq=False)
class _Memory:
    """It may be any of `sources`, by the doing of `joins`."""

    sources: frozenset[_Memory] = frozenset()
    joins: frozenset[Step] = frozenset()
    # The memories that may be this one.
    twins: set[_Memory] = dataclasses.field(default_factory=set)


class _Analysis:
    def __init__(self) -> None:
        self.blamed: set[Step] = set()
        self._memories: dict[Value, _Memory] = {}
        # Those to blame if a memory is read from now on.
        self._suspects: dict[_Memory, frozenset[Step]] = {}

    def _of(self, value: Value) -> _Memory:
        return self._memories.get(value) or self._memories.setdefault(value, _Memory())

    def read(self, values: Iterable[Value]) -> None:
        for value in values:
            self.blamed |= self._suspects.get(self._of(value), set())

    def _write(self, value: Value) -> None:
        written = self._of(value)
        for source in written.sources | {written}:
            for other in (source.twins | {source}) - {written}:
                self._suspect(other, written.joins | other.joins)

    def _suspect(self, memory: _Memory, joins: frozenset[Step]) -> None:
        self._suspects[memory] = joins.union(self._suspects.get(memory, ()))

    def _join(self, result: Value, given: Iterable[Any], step: Step | None) -> None:
        is_number = result.type in (int, float, bool)
        parts = [] if is_number else list(map(self._of, values_in(list(given))))
        own = [step] if step is not None and step.region is not None else []
        made = self._memories[result] = _Memory(
            frozenset(parts).union(*(each.sources for each in parts)),
            frozenset(own).union(*(each.joins for each in parts)),
        )
        for source in made.sources:
            source.twins.add(made)

    def walk(self, block: Block) -> None:
        for step in block.steps:
            if type(step.op) is Operator:
                self._walk_operator(step)
            elif step.op is not aten.sym_size.int:
                self._walk_op(step)
        self.read(values_in(block.outputs))

    def _walk_op(self, step: Step) -> None:
        facts, given = facts_of(step.op), operands(step)
        self.read(given)
        targets = list(values_in([facts.argument(step, name) for name in facts.written]))
        for target in targets:
            self._write(target)
        is_alias = facts.is_view or facts.base in MAY_RETURN_SELF
        origins = targets or (given[:1] if facts.is_view else given if is_alias else [])
        for result in values_in(step.results):
            if len(origins) == 1:
                self._memories[result] = self._of(origins[0])
            else:
                self._join(result, origins, None)

    def _walk_arms(self, arms: list[Block]) -> None:
        before, found = self._suspects, list[tuple[_Memory, frozenset[Step]]]()
        for arm in arms:
            self._suspects = dict(before)
            self.walk(arm)
            found += self._suspects.items()
        for memory, joins in found:
            self._suspect(memory, joins)

    def _walk_operator(self, step: Step) -> None:
        blocks, results = steps.blocks_of(step), list(values_in(step.results))
        self.read(operands(step))
        for each in operands(step) if step.op.may_write else ():
            self._write(each)
        columns: Iterable[Any]
        if step.op is LOOP:
            (body,), carried = blocks, step.args[2:-1]
            # A second round shows what one does to the next.
            for _ in range(2):
                for inner, given in zip(body.inputs[1:], carried, strict=False):
                    self._join(inner, [given], step)
                self.walk(body)
                carried = body.outputs[1:]
            columns = zip(step.args[2:-1], carried, strict=True)
        elif step.op is IF:
            self._walk_arms(blocks)
            columns = zip(*(block.outputs for block in blocks), strict=True)
        else:
            self._walk_arms(blocks)
            columns = [list(steps.reads(step))] * len(results)
        for result, column in zip(results, columns, strict=True):
            self._join(result, column, step)


def ambiguous_joins(main: Block, kept: Iterable[Value]) -> set[Step]:
    """`kept` are read in the end."""
    analysis = _Analysis()
    analysis.walk(main)
    analysis.read(kept)
    return analysis.blamed


def pass_copies(block: Block) -> None:
    """Once no join is ambiguous. The core would take all that meet in one for the same memory."""

    def copied(given: Any, into: Block, like: Step) -> Any:
        if type(given) is not Value or type(given.type) is not Type:
            return given
        step = Step(aten.clone.default, [given], {}, like.source, like.modules)
        step.results = Value(given.type, into, step)
        into.steps.append(step)
        return step.results

    earlier, block.steps = block.steps, []
    for step in earlier:
        for inner in steps.blocks_of(step):
            pass_copies(inner)
            if step.op is IF or step.op is LOOP:
                inner.outputs = [copied(each, inner, step) for each in inner.outputs]
        if step.op is LOOP:
            step.args = [copied(each, block, step) for each in step.args]
        block.steps.append(step)
