"""Compares steps, and moves them from one block to another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from opweave._direct.evaluation import in_earnest
from opweave._direct.facts import facts_of
from opweave._direct.inference import leaves
from opweave._direct.recorder import Recorder
from opweave._direct.tape import ASSUME, Block, Operator, Step, Value, values_in


def blocks_of(step: Step) -> list[Block]:
    return [x for x in leaves(step.args) if type(x) is Block] if type(step.op) is Operator else []


def reads(step: Step) -> Iterator[Value]:
    """Also within its blocks."""
    yield from values_in([*step.args, *step.kwargs.values()])
    for block in blocks_of(step):
        yield from values_in(block.outputs)
        for inner in block.steps:
            yield from reads(inner)


def writes(step: Step) -> bool:
    if type(step.op) is Operator:
        return step.op.may_write or any(
            writes(inner) for block in blocks_of(step) for inner in block.steps
        )
    facts = facts_of(step.op)
    is_training = facts.argument(step, "training") or facts.argument(step, "use_input_stats")
    return bool(facts.written or (facts.writes and is_training))


def prune(block: Block) -> None:
    """Leaves the steps that write or check, and those that they or the outputs need."""
    needed, kept = set(values_in(block.outputs)), []
    for step in reversed(block.steps):
        if not needed.isdisjoint(values_in(step.results)) or step.op is ASSUME or writes(step):
            needed.update(reads(step))
            kept.append(step)
    block.steps = kept[::-1]


class Mover:
    """Knows which values of one path stand for which of another."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._renamed: dict[Value, Value] = {}

    def renamed(self, tree: Any) -> Any:
        """A block is changed in place."""
        while type(tree) is Value and tree in self._renamed:
            tree = self._renamed[tree]
        if type(tree) is list:
            return list(map(self.renamed, tree))
        if type(tree) is Block:
            tree.outputs = self.renamed(tree.outputs)
            for step in tree.steps:
                self._rename(step)
        return tree

    def _rename(self, step: Step) -> None:
        step.args = self.renamed(step.args)
        step.kwargs = {name: self.renamed(each) for name, each in step.kwargs.items()}

    def adopt(self, step: Step) -> None:
        """Puts it at the end of the recorder's block."""
        recorder = self._recorder
        self._rename(step)
        recorder.block.steps.append(step)
        for value in values_in(step.results):
            value.block = recorder.block
            if value.size is not None and not isinstance(value.size, int):
                recorder.arithmetic.show(value)

    def unify(self, kept: Step, other: Step) -> bool:
        """If both do the same, the results of `other` are renamed to those of `kept`."""
        if kept.op is not other.op or kept.kwargs.keys() != other.kwargs.keys():
            return False
        given = ([x.args, *map(x.kwargs.get, kept.kwargs)] for x in (kept, other))
        count = len(self._renamed)
        if self.are_same(*given) and self._pair(kept.results, other.results):
            return True
        while len(self._renamed) > count:  # from within their blocks
            self._renamed.popitem()
        return False

    def _pair(self, kept: Any, other: Any) -> bool:
        pairs = list(zip(values_in(kept), values_in(other), strict=False))
        is_alike = len(leaves(kept)) == len(leaves(other))
        if not is_alike or any((a.type, a.size) != (b.type, b.size) for a, b in pairs):
            return False
        for a, b in pairs:
            a.has_twin |= b.has_twin
            if a is not b:
                self._renamed[b] = a
        return True

    def are_same(self, a: Any, b: Any) -> bool:
        kind = type(a)
        if kind is not type(b):
            return False
        if kind is list:
            return len(a) == len(b) and all(map(self.are_same, a, b))
        if kind is Block:
            return (
                len(a.steps) == len(b.steps)
                and self._pair(a.inputs, b.inputs)
                and all(map(self.unify, a.steps, b.steps))
                and self.are_same(a.outputs, b.outputs)
            )
        if kind is not Value:
            return a is b or repr(a) == repr(b)
        a, b = self.renamed(a), self.renamed(b)
        if a is b or (a.size is not None and (a.type, a.size) == (b.type, b.size)):
            return True
        literals, data = self._recorder.literals, self._recorder.leaves
        with in_earnest():
            is_alike = a in literals and b in literals and a.type is b.type
            return is_alike and torch.equal(*(_bits(data[each]) for each in (a, b)))


def _bits(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(-1).view(torch.uint8)
