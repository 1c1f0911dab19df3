"""What a front end offers: a captured model that can be walked, and run in eager PyTorch."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from opweave import _core
from opweave._frontend.sample import Sample
from opweave._frontend.weights import WeightStore
from opweave._translations.plugin import PythonPlugin


@dataclasses.dataclass
class Walk:
    """One walk of a captured model into the core's graph."""

    weights: WeightStore
    translations: PythonPlugin
    # Nodes to replace by PyTorch's decomposition. The walk removes those that have none.
    decomposed: set[str]
    program: _core.Program = dataclasses.field(default_factory=_core.Program)


@dataclasses.dataclass(frozen=True)
class Intermediate:
    variable: str
    node: str
    value: torch.Tensor


class CapturedModel(abc.ABC):
    """`inputs` gives the leaves of a sample that are inputs of the model, with their names."""

    example: Sample
    inputs: dict[int, str]
    eager: Callable[..., Any]
    exported_program: torch.export.ExportedProgram | None = None

    @abc.abstractmethod
    def walk(self, walk: Walk) -> None: ...

    @abc.abstractmethod
    def is_dynamic(self, leaf: int, axis: int) -> bool: ...

    @abc.abstractmethod
    def other_shapes(self, change: Callable[[int], int]) -> dict[int, list[int]]:
        """The shapes of the tensor leaves once each free size has been changed."""

    def resized(self, sample: Sample, changes: Sequence[Callable[[int], int]]) -> Iterator[Sample]:
        """The sample at other sizes. Repeating its slices keeps indices and masks valid."""
        seen = [sample.shapes]
        for change in changes:
            leaves = list(sample.leaves)
            for leaf, shape in self.other_shapes(change).items():
                for axis, size in enumerate(shape):
                    tensor = leaves[leaf]
                    if tensor.shape[axis] == 0:
                        leaves[leaf] = tensor.new_zeros(shape)
                    elif tensor.shape[axis] != size:
                        picks = torch.arange(size, device=tensor.device) % tensor.shape[axis]
                        leaves[leaf] = tensor.index_select(axis, picks)
            other = Sample(leaves, sample.spec)
            if other.shapes not in seen:
                seen.append(other.shapes)
                yield other

    @abc.abstractmethod
    def intermediates(self, sample: Sample) -> Iterator[Intermediate]:
        """Every tensor that a node of the main graph computes, in order."""

    @abc.abstractmethod
    def save(self, stem: Path) -> Path:
        """Store the captured model in PyTorch's own format, adding the file's ending."""
