"""Runs a model in PyTorch, as the reference for what was captured of it."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from opweave._frontend.modes import exporting
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import left_as_it_is
from opweave._torch.private import pytree


@dataclasses.dataclass(frozen=True)
class Eager:
    """`constants` are tensors that the model uses but may not hold, as a closure's are."""

    model: Any
    training: bool | None = None
    constants: Sequence[Any] = ()

    @contextlib.contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Calls within it leave no trace, and start from the same random numbers."""
        with (
            exporting(self.model, self.training),
            left_as_it_is(self.model, self.constants),
            torch.random.fork_rng(devices=[]),
            torch.no_grad(),
        ):
            yield

    def invoke(self, sample: Sample) -> Any:
        args, kwargs = sample.arguments()
        return self.model(*args, **kwargs)

    def call(self, sample: Sample) -> Any:
        """Only within a rehearsal."""
        leaves = pytree.tree_leaves(self.invoke(sample.cloned()))
        # A result may be the model's state itself, which is about to change.
        return [leaf.clone() if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]

    def run(self, *samples: Sample) -> list[Any]:
        """The flat results of the last of these calls in a row."""
        with self.rehearsal():
            results: list[list[Any]] = [self.call(sample) for sample in samples]
        return results[-1]


def agree(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether the flat results of two runs in PyTorch differ by no more than rounding."""

    def same(a: Any, b: Any) -> bool:
        if not (isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor)):
            return type(a) is type(b) and bool(a == b)
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            return False
        if not (a.is_floating_point() or a.is_complex()):
            return torch.equal(a, b)
        tolerance = max(1e-4, 8 * torch.finfo(a.dtype).eps)
        wide = torch.complex128 if a.is_complex() else torch.float64
        return torch.allclose(a.to(wide), b.to(wide), tolerance, tolerance, equal_nan=True)

    return len(first) == len(second) and all(map(same, first, second))
