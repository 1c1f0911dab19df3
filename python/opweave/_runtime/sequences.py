"""Carries a sequence of run-time length into a stored fallback node, which gets only tensors."""

from __future__ import annotations

import functools
import math
from typing import Any

import onnx
import onnx.parser
import torch

from opweave._torch import private

_NAMESPACE = "opweave_stored"
# Each round flattens the first item and moves it to the end. `layout` gets its rank and its sizes.
_PACKING = """
packing () => () {
    one = Constant <value = int64[1] {-1}> ()
    none = Constant <value = int64[0] {}> ()
    zero = Constant <value = int64 {0}> ()
    count = SequenceLength (given)
    flats, layout = Loop (count, , given, none) <body = round (
        int64 number, bool goes_on, items, int64[?] before
    ) => (bool going, rest, int64[?] after) {
        going = Identity (goes_on)
        item = SequenceAt (items, zero)
        sizes = Shape (item)
        rank = Shape (sizes)
        after = Concat <axis = 0> (before, rank, sizes)
        flattened = Reshape (item, one)
        others = SequenceErase (items, zero)
        rest = SequenceInsert (others, flattened)
    }>
    elements = ConcatFromSequence <axis = 0> (flats)
}
"""


def packing_nodes(sequence: str, prefix: str) -> tuple[list[onnx.NodeProto], list[str]]:
    """Also gives the names of the two tensors that hold the sequence."""

    def renamed(name: str) -> str:
        return sequence if name == "given" else name and prefix + name

    graph = onnx.parser.parse_graph(_PACKING)
    body = next(node for node in graph.node if node.op_type == "Loop").attribute[0].g
    for value in (*body.input, *body.output):
        value.name = renamed(value.name)
    for node in (*graph.node, *body.node):
        node.input[:], node.output[:] = [*map(renamed, node.input)], [*map(renamed, node.output)]
    return list(graph.node), [renamed("elements"), renamed("layout")]


def _unpacked(elements: torch.Tensor, layout: torch.Tensor) -> list[torch.Tensor]:
    numbers = iter(layout.tolist())
    shapes = [[next(numbers) for _ in range(rank)] for rank in numbers]
    parts = elements.split(list(map(math.prod, shapes)))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


@functools.cache
def _library() -> torch.library.Library:
    return torch.library.Library(_NAMESPACE, "FRAGMENT")


@functools.cache
def unpacking_twin(op: Any, positions: tuple[int, ...]) -> str:
    """The name of an op with the same signature, whose lists at these positions are packed."""
    schema = private.schema(op)

    def call(*args: Any, **kwargs: Any) -> Any:
        given = [_unpacked(*x) if i in positions else x for i, x in enumerate(args)]
        packed = {schema.arguments[i].name for i in positions}
        return op(*given, **{k: _unpacked(*x) if k in packed else x for k, x in kwargs.items()})

    name = f"twin_{unpacking_twin.cache_info().currsize}"
    _library().define(name + "(" + str(schema).partition("(")[2])
    _library().impl(name, call, "CompositeExplicitAutograd")
    return f"{_NAMESPACE}::{name}"
