"""What a front end offers: a captured model that can be walked, and run in eager PyTorch."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch

from opweave import _core
from opweave._frontend.eager import Eager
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

    def add_weight(
        self, variable: _core.Argument, name: str, tensor: torch.Tensor, role: _core.InputRole
    ) -> None:
        data = self.weights.data(name, tensor, role)
        self.program.add_input(variable, role, self.weights.onnx_name(name), data)

    def add_new_state(self, value: _core.Argument, name: str) -> None:
        """`value` is what the model assigns to the weight or the input `name`."""
        self.program.add_output(value, _core.OutputRole.new_state, self.weights.onnx_name(name))


@dataclasses.dataclass(frozen=True)
class Intermediate:
    variable: str
    node: str
    value: torch.Tensor


class CapturedModel(abc.ABC):
    """`inputs` gives the leaves of a sample that are inputs of the model, with their names."""

    example: Sample
    inputs: dict[int, str]
    exported_program: torch.export.ExportedProgram | None = None
    # Whether it may find translations of the user's that are in no table.
    finds_translations = False
    # For the report: codes and messages.
    notes: Sequence[tuple[str, str]] = ()

    @property
    @abc.abstractmethod
    def eager(self) -> Eager: ...

    @abc.abstractmethod
    def walk(self, walk: Walk) -> None: ...

    def learns_from(self, report: _core.Report) -> bool:
        """Whether capturing the model again may now avoid these errors."""
        return False

    @abc.abstractmethod
    def is_dynamic(self, leaf: int, axis: int) -> bool: ...

    @abc.abstractmethod
    def other_shapes(self, change: Callable[[int], int]) -> dict[int, list[int]]:
        """The shapes of the tensor leaves once each free size has been changed."""

    def resized(self, sample: Sample, changes: Sequence[Callable[[int], int]]) -> Iterator[Sample]:
        """The sample at other sizes, each of them once."""
        seen = [sample.shapes]
        for change in changes:
            other = sample.resized(self.other_shapes(change))
            if other.shapes not in seen:
                seen.append(other.shapes)
                yield other

    @abc.abstractmethod
    def intermediates(self, sample: Sample) -> Iterator[Intermediate]:
        """Every tensor that a node of the main graph computes, in order."""

    @abc.abstractmethod
    def save(self, stem: Path) -> Path:
        """Store the captured model in PyTorch's own format, adding the file's ending."""
