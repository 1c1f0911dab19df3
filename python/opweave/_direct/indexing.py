"""`tensor[index]`, whose C++ would ask about sizes that need not be known."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from opweave._direct.numbers import SYMBOLIC
from opweave._direct.recorder import Recorder, aten

_MASKS = torch.bool, torch.uint8
_END = (1 << 63) - 1


def _is_integer(item: Any) -> bool:
    if isinstance(item, torch.Tensor):
        return item.ndim == 0 and item.dtype not in _MASKS and not item.dtype.is_floating_point
    return isinstance(item, int | np.integer) and not isinstance(item, bool)


def _is_usual(item: Any) -> bool:
    if isinstance(item, slice):
        return all(x is None or _is_integer(x) for x in (item.start, item.stop, item.step))
    if isinstance(item, list):
        return bool(item) and all(map(_is_integer, item))
    is_tensor = isinstance(item, torch.Tensor) and item.ndim > 0
    return is_tensor or item is None or item is Ellipsis or _is_integer(item)


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if isinstance(item, torch.Tensor) and item.dtype in _MASKS else 1


def usual_items(tensor: torch.Tensor, index: Any) -> tuple[Any, ...] | None:
    """None for the rare forms and the faulty ones, which are left to PyTorch."""
    if isinstance(index, list) and any(isinstance(item, torch.Tensor) for item in index):
        return None
    items = index if type(index) is tuple else (index,)
    is_usual = all(map(_is_usual, items)) and sum(item is Ellipsis for item in items) < 2
    return items if is_usual and sum(map(_axes_taken, items)) <= tensor.ndim else None


def _number(recorder: Recorder, given: Any) -> Any:
    if isinstance(given, torch.Tensor):
        return recorder.call(aten.item.default, (given,), {})
    return int(given) if isinstance(given, np.integer) else given


def _vector(recorder: Recorder, numbers: list[Any]) -> Any:
    numbers = [_number(recorder, each) for each in numbers]
    if not any(isinstance(each, SYMBOLIC) for each in numbers):
        return torch.tensor(numbers)
    options = {"dtype": torch.int64}
    parts = [recorder.call(aten.scalar_tensor.default, (each,), options) for each in numbers]
    return recorder.call(aten.stack.default, (parts,), {})


def _narrowed(recorder: Recorder, tensor: Any, items: tuple[Any, ...]) -> tuple[Any, list[Any]]:
    """The view that the plain items take, and the tensors that then index it."""
    skipped = tensor.ndim - sum(map(_axes_taken, items))
    indices: list[Any] = []
    axis = 0
    for item in items:
        if item is None:
            tensor = recorder.call(aten.unsqueeze.default, (tensor, axis), {})
        elif isinstance(item, slice):
            start, stop, step = (_number(recorder, x) for x in (item.start, item.stop, item.step))
            if not (start is None and stop is None and step is None):
                stop = min(max(stop, -_END), _END) if type(stop) is int else stop
                bounds = 0 if start is None else start, _END if stop is None else stop
                given = tensor, axis, *bounds, 1 if step is None else step
                tensor = recorder.call(aten.slice.Tensor, given, {})
        elif item is Ellipsis:
            axis += skipped
            indices += [None] * skipped
            continue
        elif not isinstance(item, list) and _is_integer(item):
            tensor = recorder.call(aten.select.int, (tensor, axis, _number(recorder, item)), {})
            continue
        else:
            indices.append(_vector(recorder, item) if isinstance(item, list) else item)
            axis += _axes_taken(item)
            continue
        axis += 1
        indices.append(None)
    while indices and indices[-1] is None:
        indices.pop()
    return tensor, indices


def get_item(recorder: Recorder, tensor: Any, items: tuple[Any, ...]) -> Any:
    view, indices = _narrowed(recorder, tensor, items)
    if indices:
        return recorder.call(aten.index.Tensor, (view, indices), {})
    return recorder.call(aten.alias.default, (view,), {}) if view is tensor else view


def set_item(recorder: Recorder, tensor: Any, items: tuple[Any, ...], value: Any) -> None:
    view, indices = _narrowed(recorder, tensor, items)
    if not isinstance(value, torch.Tensor):
        if not indices:
            recorder.call(aten.fill_.Scalar, (view, value), {})
            return
        options = {"dtype": view.dtype, "device": view.device}
        value = recorder.call(aten.scalar_tensor.default, (value,), options)
    rank = view.ndim
    if indices:
        tensors = [each for each in indices if each is not None]
        rank -= sum(map(_axes_taken, tensors))
        rank += max(1 if each.dtype in _MASKS else each.ndim for each in tensors)
    if value.ndim > rank:
        # Only axes of size 1 can be in excess.
        value = recorder.call(aten.reshape.default, (value, value.shape[value.ndim - rank :]), {})
    if indices:
        recorder.call(aten.index_put_.default, (view, indices, value), {})
    else:
        recorder.call(
            aten.fill_.Tensor if value.ndim == 0 else aten.copy_.default, (view, value), {}
        )
