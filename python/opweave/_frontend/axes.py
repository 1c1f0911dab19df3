"""The two ways to declare dynamic axes, `dynamic_shapes` and `dynamic_axes`, in one form."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import torch
from torch.export import Dim

from opweave._frontend.names import path_name
from opweave._frontend.sample import Sample
from opweave._torch import private
from opweave._torch.private import pytree
from opweave.errors import CaptureError, warn

# For a leaf of the arguments and one of its axes: a name, a Dim, or a hint such as Dim.DYNAMIC.
Axes: TypeAlias = dict[tuple[int, int], Any]
DynamicAxes: TypeAlias = Mapping[str, Mapping[int, str] | Sequence[int] | None]


def axis_name(declared: Any) -> str | None:
    return declared if isinstance(declared, str) else getattr(declared, "__name__", None)


def is_bounded(declared: Any) -> bool:
    """Whether the user, rather than PyTorch, chose the range of this axis."""
    limits = (getattr(declared, limit, None) for limit in ("min", "max"))
    return any(limit is not None for limit in limits)


def _bind(signature: inspect.Signature, sample: Sample) -> dict[str, Any]:
    args, kwargs = sample.marked()
    return dict(signature.bind(*args, **kwargs).arguments)


def default_input_names(signature: inspect.Signature, sample: Sample) -> list[str]:
    """A name for each leaf, from its parameter and the keys that lead to it."""
    names = [""] * len(sample.leaves)
    for path, leaf in pytree.tree_leaves_with_path(_bind(signature, sample)):
        names[leaf] = path_name(path)
    return names


def by_parameter(
    signature: inspect.Signature, sample: Sample, shapes: Any, input_names: Sequence[str]
) -> Any:
    """`shapes` with `forward`'s parameters as its keys, if it has `input_names` as its keys."""
    if not isinstance(shapes, dict) or not shapes.keys() <= set(input_names):
        return shapes
    bound = _bind(signature, sample)
    if shapes.keys() <= bound.keys():
        return shapes
    tensors = (leaf for leaf, value in enumerate(sample.leaves) if torch.is_tensor(value))
    names = dict(zip(tensors, input_names, strict=False))
    return private.map_like_dynamic_shapes(lambda _, leaf: shapes.get(names.get(leaf)), bound)


def _pair(tree: Any, shapes: Any) -> Iterator[tuple[int, Any]]:
    """Each leaf's position with its entry of `shapes`. PyTorch reports any that do not fit."""
    if isinstance(tree, int):
        yield tree, shapes
    elif isinstance(tree, Mapping) and isinstance(shapes, Mapping):
        for key in tree.keys() & shapes.keys():
            yield from _pair(tree[key], shapes[key])
    elif isinstance(shapes, list | tuple):
        children = pytree.tree_leaves(tree, lambda node: node is not tree)
        for child, entry in zip(children, shapes, strict=False):
            yield from _pair(child, entry)


def _checked_axis(tensor: torch.Tensor, axis: int, owner: str) -> int:
    if not -tensor.ndim <= axis < tensor.ndim:
        raise ValueError(f"{owner} names axis {axis} of an input of rank {tensor.ndim}")
    return axis % tensor.ndim


def _is_dynamic(declared: Any) -> bool:
    return not isinstance(declared, int | None) and declared != Dim.STATIC


def from_dynamic_shapes(signature: inspect.Signature, sample: Sample, shapes: Any) -> Axes:
    axes: Axes = {}
    for leaf, entry in _pair(_bind(signature, sample), shapes):
        tensor = sample.leaves[leaf]
        if not isinstance(tensor, torch.Tensor) or not isinstance(entry, Mapping | list | tuple):
            continue
        for axis, declared in entry.items() if isinstance(entry, Mapping) else enumerate(entry):
            if _is_dynamic(declared):
                axes[leaf, _checked_axis(tensor, axis, "dynamic_shapes")] = declared
    return axes


def dynamic_ints(signature: inspect.Signature, sample: Sample, shapes: Any) -> dict[int, Any]:
    """The leaves that are ints and may vary, each with what `shapes` declares for it."""
    return {
        leaf: entry
        for leaf, entry in _pair(_bind(signature, sample), shapes)
        if type(sample.leaves[leaf]) is int and _is_dynamic(entry)
        if not isinstance(entry, Mapping | list | tuple)
    }


def require_all_found(shapes: Any, count: int) -> None:
    """For a front end other than torch.export, which reports what does not fit."""
    if sum(map(_is_dynamic, pytree.tree_leaves(shapes))) != count:
        raise CaptureError(
            "dynamic_shapes names something that is neither an int nor an axis of a tensor among "
            "the arguments\n  help: nest it as the arguments are"
        )


def named_axes(dynamic_axes: DynamicAxes, value: str) -> dict[int, str]:
    """The axes of an input or output. Those in a list get the names that torch.onnx gives them."""
    entry = dynamic_axes.get(value) or {}
    if isinstance(entry, Mapping):
        return dict(entry)
    return {axis: f"{value}_dynamic_axes_{count}" for count, axis in enumerate(entry, 1)}


def from_dynamic_axes(
    sample: Sample, inputs: Mapping[int, str], output_names: Sequence[str], axes: DynamicAxes
) -> Axes:
    """`inputs` gives the names of the leaves that are inputs."""
    for key in sorted(axes.keys() - {*inputs.values(), *output_names}):
        known = ", ".join([*inputs.values(), *output_names])
        warn(f"dynamic_axes has the key '{key}', which is none of the inputs and outputs: {known}")
    return {
        (leaf, _checked_axis(sample.leaves[leaf], axis, f"dynamic_axes['{value}']")): name
        for leaf, value in inputs.items()
        for axis, name in named_axes(axes, value).items()
    }


def to_dynamic_shapes(signature: inspect.Signature, sample: Sample, axes: Axes) -> Any:

    def entry(_path: Any, leaf: int) -> dict[int, Any] | None:
        return {axis: Dim.DYNAMIC for owner, axis in axes if owner == leaf} or None

    return private.map_like_dynamic_shapes(entry, _bind(signature, sample))


def without_names(shapes: Any) -> Any:
    """`shapes` as torch.export takes it, which is without plain strings."""
    return pytree.tree_map_only(str, lambda _name: Dim.DYNAMIC, shapes)
