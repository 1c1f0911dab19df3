"""The arguments of one call of a model."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opweave._torch.private import pytree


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

    def varied(self) -> Sample:
        """Other floats, none of them 0 for 0. Those from 0 to 1 stay in that range."""

        def vary(leaf: Any) -> Any:
            if not (isinstance(leaf, torch.Tensor) and leaf.is_floating_point()):
                return leaf
            noise = torch.rand(leaf.shape, generator=torch.Generator().manual_seed(0))
            return ((leaf.detach() + noise.to(leaf.device)) / 2).to(leaf.dtype)

        return Sample(list(map(vary, self.leaves)), self.spec)

    def resized(self, shapes: Mapping[int, Sequence[int]]) -> Sample:
        """With these shapes for leaves. Repeating their slices keeps indices and masks valid."""
        leaves = list(self.leaves)
        for leaf, shape in shapes.items():
            for axis, size in enumerate(shape):
                tensor = leaves[leaf]
                if tensor.shape[axis] == size:
                    continue
                if tensor.shape[axis] == 0:
                    leaves[leaf] = tensor.new_zeros(shape)
                else:
                    picks = torch.arange(size, device=tensor.device) % tensor.shape[axis]
                    leaves[leaf] = tensor.index_select(axis, picks)
        return Sample(leaves, self.spec)

    def with_distinct_tensors(self) -> Sample:
        """PyTorch would record one tensor that is given twice as a single input."""
        seen: set[int] = set()
        leaves = []
        for leaf in self.leaves:
            leaves.append(leaf.clone() if torch.is_tensor(leaf) and id(leaf) in seen else leaf)
            seen.add(id(leaf))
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
