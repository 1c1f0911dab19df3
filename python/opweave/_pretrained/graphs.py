"""What a model is exported as: one graph or two, and the runs that verify them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias

import torch

from opweave._pretrained.cache import Slot
from opweave._pretrained.examples import Example

Tensors: TypeAlias = Mapping[str, torch.Tensor]
# Runs the file of this name. It ignores tensors that are none of its inputs.
RunFile: TypeAlias = Callable[[str, Tensors], Tensors]


@dataclasses.dataclass(frozen=True)
class Graph:
    """`outputs` has the names of their dynamic axes, where those do not follow from the inputs'."""

    file: str
    forward: Callable[[Tensors], Tensors]
    example: Example
    outputs: Mapping[str, dict[int, str]]


@dataclasses.dataclass(frozen=True)
class Trial:
    """The results of the files and of the pretrained model, on the input that `about` describes."""

    about: str
    got: Tensors
    expected: Tensors


@dataclasses.dataclass(frozen=True)
class Plan:
    graphs: Sequence[Graph]
    trials: Callable[[RunFile], Iterator[Trial]]
    cache: Sequence[Slot] = ()


class GraphModule(torch.nn.Module):
    """A graph as a module of flat tensors."""

    def __init__(self, graph: Graph, weights: torch.nn.Module) -> None:
        super().__init__()
        # The first name of a weight counts, so these keep the names that they have in `weights`.
        for name, child in weights.named_children():
            self.add_module(name, child)
        self.pretrained = weights
        self.training = False
        self._forward = graph.forward
        self._inputs = tuple(graph.example.tensors)
        self._outputs = tuple(graph.outputs)

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        results = self._forward(dict(zip(self._inputs, tensors, strict=True)))
        return tuple(results[name] for name in self._outputs)


def describe(tensors: Tensors) -> str:
    name, first = next(iter(tensors.items()))
    return f"{name} of {list(first.shape)}"
