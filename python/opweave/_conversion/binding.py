"""Finds a model's inputs among the arguments of a call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from opweave._frontend.captured import CapturedModel
from opweave._frontend.names import path_name
from opweave._frontend.sample import Sample
from opweave._torch.private import pytree


def _as_in_the_example(captured: CapturedModel, sample: Sample) -> list[Any]:
    for leaf, (given, baked) in enumerate(zip(sample.leaves, captured.example.leaves, strict=True)):
        if leaf not in captured.inputs and isinstance(baked, int | float | str | None):
            # Through repr, NaN equals itself.
            same = not torch.is_tensor(given) and (given == baked or repr(given) == repr(baked))
            if not same:
                raise ValueError(f"the model has {baked!r} baked in, and cannot take {given!r}")
    return [sample.leaves[leaf] for leaf in captured.inputs]


def _only_inputs(
    captured: CapturedModel, names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[Any] | None:
    given = dict(enumerate(x for x in pytree.tree_leaves(args) if x is not None))
    positions = {
        name: i for each in (captured.inputs.values(), names) for i, name in enumerate(each)
    }
    for path, value in pytree.tree_leaves_with_path(dict(kwargs)):
        position = positions.get(path_name(path))
        if value is not None and (
            position is None or given.setdefault(position, value) is not value
        ):
            return None
    if given.keys() != set(range(len(captured.inputs))):
        return None
    for position, leaf in enumerate(captured.inputs):
        is_array = isinstance(given[position], torch.Tensor | np.ndarray)
        if torch.is_tensor(captured.example.leaves[leaf]) and not is_array:
            return None
    return [given[position] for position in sorted(given)]


def bind_inputs(
    captured: CapturedModel, names: Sequence[str], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[Any]:
    """`names` are those of the inputs in the ONNX model."""
    try:
        return _as_in_the_example(captured, captured.example.like(args, kwargs))
    except TypeError:
        inputs = _only_inputs(captured, names, args, kwargs)
        if inputs is None:
            raise
        return inputs
