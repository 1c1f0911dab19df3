"""What a run of forward leaves: steps, in blocks, and the values that pass between them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple, TypeAlias

import torch

from opweave import _core

Extent: TypeAlias = _core.Size | int
Source: TypeAlias = tuple[CodeType, int] | None
Place: TypeAlias = tuple[str, int]


def place_of(source: Source) -> Place:
    """The same however the code is rewritten."""
    return (source[0].co_filename, source[1]) if source else ("", 0)


class Layout(NamedTuple):
    strides: tuple[Extent, ...]
    offset: Extent = 0


@dataclasses.dataclass(eq=False, slots=True)
class Type:
    """Of a tensor. Equal types are one object. The layout is None unless it is certain."""

    dtype: torch.dtype
    sizes: tuple[Extent, ...]
    layout: Layout | None
    device: torch.device
    # The sizes as the model sees them, and as the core does.
    shape: torch.Size
    recording: _core.Recording
    is_static: bool


class ListType(NamedTuple):
    """Of a list whose length may vary. `item` is a Kind of flow/kinds.py."""

    length: Extent
    item: Any


@dataclasses.dataclass(eq=False, slots=True)
class Block:
    """The model's own steps, or those of an arm, a loop's body or a decomposition."""

    inputs: list[Value] = dataclasses.field(default_factory=list)
    steps: list[Step] = dataclasses.field(default_factory=list)
    outputs: list[Any] = dataclasses.field(default_factory=list)
    is_open: bool = True


@dataclasses.dataclass(eq=False, slots=True)
class Value:
    """A tensor of a Type, a list of a ListType, or a number, whose `type` is its class."""

    type: Any
    block: Block
    step: Step | None = None
    # Of an int, and of a bool that compares ints.
    size: _core.Size | None = None
    # It follows from literals alone while this is the recorder's epoch.
    epoch: int = -1
    # In PyTorch, another value may be the very same object.
    has_twin: bool = False


@dataclasses.dataclass(frozen=True)
class Operator:
    """An op that is not one of PyTorch's dispatcher."""

    name: str
    function: Callable[..., Any]
    may_write: bool = False

    def __call__(self, *args: Any) -> Any:
        return self.function(*args)


@dataclasses.dataclass(eq=False, slots=True)
class Step:
    """Arguments and results are literals, values and lists of them. Arguments may be blocks."""

    op: Any
    args: list[Any]
    kwargs: dict[str, Any]
    source: Source
    modules: str
    results: Any = None
    is_constant: bool = False
    pieces: Block | None = None
    # Of a step that joins paths: the region of Python's code that they went through.
    region: Any = None


ASSUME = Operator("opweave::assume", lambda *_: None)
LENGTH = Operator("prim::len", len)
# Its first operand, which in PyTorch may be one of the others and share its memory.
EITHER = Operator("opweave::either", lambda result, *_: result)


def values_in(tree: Any) -> Iterator[Value]:
    if type(tree) is Value:
        yield tree
    elif type(tree) is list:
        for item in tree:
            yield from values_in(item)


def operands(step: Step) -> list[Value]:
    return list(values_in([*step.args, *step.kwargs.values()]))


def values_read(tree: Any) -> Iterator[Value]:
    """By a block and those within it, for more than their sizes."""
    if type(tree) is Block:
        steps = (step for step in tree.steps if step.op is not torch.ops.aten.sym_size.int)
        tree = [tree.outputs, *([*step.args, *step.kwargs.values()] for step in steps)]
    if type(tree) is list:
        for item in tree:
            yield from values_read(item)
    elif type(tree) is Value:
        yield tree


def mapped(function: Callable[[Value], Any], tree: Any) -> Any:
    if type(tree) is Value:
        return function(tree)
    return [mapped(function, item) for item in tree] if type(tree) is list else tree


def arguments(step: Step, function: Callable[[Value], Any]) -> tuple[list[Any], dict[str, Any]]:
    """The step's arguments, with something else for each value."""
    return mapped(function, step.args), {k: mapped(function, v) for k, v in step.kwargs.items()}
