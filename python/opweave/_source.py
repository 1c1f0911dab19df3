"""What a front end offers: a captured model that can be walked, and run in eager PyTorch."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch.utils import _pytree as pytree

from opweave import _core
from opweave._weights import Weights

if TYPE_CHECKING:
    from opweave._translations import Translations


@dataclasses.dataclass(frozen=True)
class Sample:
    """The arguments of one call, flattened."""

    leaves: list[Any]
    spec: pytree.TreeSpec

    @classmethod
    def of(cls, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sample:
        return cls(*pytree.tree_flatten((tuple(args), dict(kwargs))))

    def arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        args, kwargs = pytree.tree_unflatten(self.leaves, self.spec)
        return args, kwargs

    def marked(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments with each leaf replaced by its position."""
        return Sample(list(range(len(self.leaves))), self.spec).arguments()

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [tuple(leaf.shape) for leaf in self.leaves if isinstance(leaf, torch.Tensor)]

    def cloned(self) -> Sample:
        leaves = [x.detach().clone() if isinstance(x, torch.Tensor) else x for x in self.leaves]
        return Sample(leaves, self.spec)

    def like(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sample:
        """Another call in this one's order, however its keywords and dicts are ordered."""
        other = Sample.of(args, kwargs)
        if other.spec == self.spec:
            return other
        given = dict(pytree.tree_leaves_with_path(other.arguments()))
        wanted = [path for path, _ in pytree.tree_leaves_with_path(self.arguments())]
        if given.keys() == set(wanted):
            return Sample([given[path] for path in wanted], self.spec)
        if len(other.leaves) == len(self.leaves) and not kwargs:
            return Sample(other.leaves, self.spec)
        names = ", ".join(("args", "kwargs")[p[0].idx] + pytree.keystr(p[1:]) for p in wanted)  # type: ignore[attr-defined]
        raise TypeError(f"the arguments must be arranged as they were in the export: {names}")


@dataclasses.dataclass
class Walk:
    """One walk of a captured model into the core's graph."""

    weights: Weights
    translations: Translations
    # Nodes to replace by PyTorch's decomposition. The walk removes those that have none.
    decomposed: set[str]
    program: _core.Program = dataclasses.field(default_factory=_core.Program)


@dataclasses.dataclass(frozen=True)
class Intermediate:
    variable: str
    node: str
    value: torch.Tensor


class Source(abc.ABC):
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
