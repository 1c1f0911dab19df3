"""Ops whose results the core cannot tell alone: questions about layout, and counts of pieces."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from opweave._direct.aliases import call_unless_in_doubt
from opweave._direct.evaluation import in_earnest
from opweave._direct.facts import facts_of
from opweave._direct.recorder import Foreign, Recorder, aten
from opweave._direct.tape import Layout, Type, Value

# By the op's identity. Each takes the recorder, the op, and its arguments.
SPECIAL_OPS: dict[int, Callable[..., Any]] = {}
UNKNOWN_LAYOUT = "the model asks how a tensor lies in memory, which is not known"
_DECIDES_RANK = "it decides the rank of a result"
_WIDEST = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}


def _handles(*names: str) -> Callable[[Any], Any]:
    def register(function: Callable[..., Any]) -> Any:
        for name in names:
            packet, _, overload = name.partition(".")
            SPECIAL_OPS[id(getattr(getattr(aten, packet), overload or "default"))] = function
        return function

    return register


def _plain(op: Any, answer: Any) -> Any:
    """Only the ops named `sym_` may give symbolic numbers."""
    if "sym_" in facts_of(op).base:
        return answer
    return list(map(int, answer)) if isinstance(answer, list | tuple) else int(answer)


@_handles("size", "sym_size")
def _sizes(_recorder: Recorder, op: Any, tensor: Any) -> Any:
    return _plain(op, tuple(tensor.shape))


@_handles("numel", "sym_numel")
def _count(_recorder: Recorder, op: Any, tensor: Any) -> Any:
    return _plain(op, math.prod(tensor.shape))


@_handles("dim")
def _rank(_recorder: Recorder, _op: Any, tensor: Any) -> Any:
    return tensor.ndim


def _note_made_up(recorder: Recorder, value: Value) -> None:
    recorder.made_up.setdefault(value, (recorder.block, len(recorder.block.steps)))


def _laid_out(recorder: Recorder, tensor: Any) -> tuple[Type, Layout]:
    value = recorder.value_of(tensor)
    given: Type = value.type
    if given.layout is None and all(
        x.type.is_static for x in recorder.leaves if type(x.type) is Type
    ):
        example = recorder.compute(value)
        with in_earnest():
            given = recorder.type_of(example) if given.is_static else given
    if given.layout is None and recorder.is_observed:
        # vmap notes the strides of all that it wraps, and autograd picks views by them.
        _note_made_up(recorder, value)
        layout = recorder.inference.layouts.dense(given.sizes)
        given = recorder.inference.type(given.dtype, given.sizes, layout, given.device)
    if given.layout is None:
        raise recorder.refusal(UNKNOWN_LAYOUT)
    return given, given.layout


def _symbolic(recorder: Recorder, size: Any, op: Any, *args: Any) -> Any:
    return size if isinstance(size, int) else recorder.show(recorder.record(op, args, size).results)


@_handles("stride", "sym_stride")
def _strides(recorder: Recorder, op: Any, tensor: Any) -> Any:
    strides = enumerate(_laid_out(recorder, tensor)[1].strides)
    return _plain(op, [_symbolic(recorder, x, aten.sym_stride.int, tensor, i) for i, x in strides])


@_handles("storage_offset", "sym_storage_offset")
def _offset(recorder: Recorder, op: Any, tensor: Any) -> Any:
    offset = _laid_out(recorder, tensor)[1].offset
    return _plain(op, _symbolic(recorder, offset, aten.sym_storage_offset.default, tensor))


@_handles("is_contiguous", "is_contiguous.memory_format", "sym_is_contiguous")
def _may_skip_a_copy(
    recorder: Recorder, _op: Any, tensor: Any, memory_format: Any = torch.contiguous_format
) -> bool:
    """Autograd and vmap lose nothing by a copy that some sizes could do without."""
    given, _ = _laid_out(recorder, tensor)
    if given.is_static or not recorder.is_observed:
        return is_contiguous(recorder, tensor, memory_format)
    fits = recorder.inference.layouts.fits(given, memory_format)
    if not fits:
        _note_made_up(recorder, recorder.value_of(tensor))
    return fits


def is_contiguous(
    recorder: Recorder, tensor: Any, memory_format: Any = torch.contiguous_format
) -> bool:
    given, _ = _laid_out(recorder, tensor)
    layouts = recorder.inference.layouts
    if layouts.fits(given, memory_format):
        return True
    wanted = layouts.in_format(given.sizes, memory_format)
    if wanted is None:
        return False
    strides = _strides(recorder, aten.sym_stride.default, tensor)
    fits, step = True, 1
    order = sorted(range(tensor.ndim), key=lambda axis: layouts.place(memory_format, axis))
    for axis in reversed(order):
        fits = fits & ((tensor.shape[axis] == 1) | (strides[axis] == step))
        step = step * tensor.shape[axis]
    return bool(fits | (step == 0))


@_handles("is_strides_like_format")
def _is_like(recorder: Recorder, _op: Any, tensor: Any, memory_format: Any) -> bool:
    """Only autograd asks, to choose how a gradient lies in memory."""
    given, fits = _laid_out(recorder, tensor)[0], recorder.inference.layouts.fits
    return fits(given, memory_format) and not fits(given, torch.contiguous_format)


@_handles("lift_fresh")
def _literal(recorder: Recorder, op: Any, tensor: Any) -> Any:
    if type(tensor) is torch.Tensor and recorder.held(tensor) is None:
        return recorder.literal(tensor)
    return recorder.call(op, (tensor,), {})


_handles("reshape", "reshape_as", "flatten.using_ints", "contiguous")(call_unless_in_doubt)


@_handles("quantize_per_tensor", "quantize_per_tensor.tensor_qparams")
def _encode(*_: Any, **__: Any) -> Any:
    raise Foreign


@_handles("detach_")
def _detach(_recorder: Recorder, _op: Any, tensor: Any) -> Any:
    return tensor


@_handles("expand", "expand_as", "broadcast_to")
def _expand(recorder: Recorder, op: Any, tensor: Any, target: Any, **options: Any) -> Any:
    """A static size other than 1 can only stay, whatever dynamic size is asked for."""
    sizes = list(target.shape if isinstance(target, torch.Tensor) else target)
    kept = [
        (axis, size)
        for axis, size in enumerate(tensor.shape, -tensor.ndim)
        if type(size) is int and size != 1 and -axis <= len(sizes) and type(sizes[axis]) is not int
    ]
    for axis, size in kept:
        sizes[axis] = size
    if not kept:
        return recorder.call(op, (tensor, target), options)
    return recorder.call(aten.expand.default, (tensor, sizes), {})


@_handles("unbind.int", "unbind_copy.int")
def _unbind(recorder: Recorder, op: Any, tensor: Any, dim: int = 0) -> Any:
    count = int(tensor.shape[dim])
    return recorder.call(op, (tensor, dim), {}, count) if count else []


@_handles("split.Tensor", "unsafe_split.Tensor", "split_copy.Tensor")
def _split(recorder: Recorder, op: Any, tensor: Any, split_size: Any, dim: int = 0) -> Any:
    is_empty = type(split_size) is int and split_size == 0
    count = 1 if is_empty else torch.sym_max(-(-tensor.shape[dim] // split_size), 1)
    return recorder.call(op, (tensor, split_size, dim), {}, int(count))


@_handles("chunk", "unsafe_chunk")
def _chunk(recorder: Recorder, op: Any, tensor: Any, chunks: int, dim: int = 0) -> Any:
    total = tensor.shape[dim]
    size = -(-total // chunks)
    count = chunks if (size * chunks == total) is True else int(-(-total // torch.sym_max(size, 1)))
    return recorder.call(op, (tensor, chunks, dim), {}, count or chunks)


@_handles("squeeze", "squeeze.dim", "squeeze.dims", "squeeze_", "squeeze_.dim", "squeeze_.dims")
def _squeeze(recorder: Recorder, op: Any, tensor: Any, *dim: Any) -> Any:
    """The rank of the result is the example's."""
    axes = range(tensor.ndim) if not dim else dim[0] if isinstance(dim[0], list) else dim
    if tensor.ndim == 0 or all(type(tensor.shape[axis]) is int for axis in axes):
        return recorder.call(op, (tensor, *dim), {})
    ones = sorted((axis % tensor.ndim for axis in axes if tensor.shape[axis] == 1), reverse=True)
    if facts_of(op).writes:
        return recorder.call(aten.squeeze_.dims, (tensor, ones), {}) if ones else tensor
    view = recorder.call(aten.alias.default, (tensor,), {})
    for axis in ones:
        view = recorder.call(aten.select.int, (view, axis, 0), {})
    return view


@_handles("squeeze_copy", "squeeze_copy.dim", "squeeze_copy.dims")
def _squeeze_copy(recorder: Recorder, op: Any, tensor: Any, *dim: Any) -> Any:
    if all(type(size) is int for size in tensor.shape):
        return recorder.call(op, (tensor, *dim), {})
    view = _squeeze(recorder, getattr(aten.squeeze, op.__name__.partition(".")[2]), tensor, *dim)
    return recorder.call(aten.clone.default, (view,), {"memory_format": torch.contiguous_format})


@_handles("cov", "corrcoef")
def _covariance(recorder: Recorder, op: Any, tensor: Any, **options: Any) -> Any:
    """Of one variable it is a scalar."""
    is_one = tensor.ndim == 2 and tensor.shape[0] == 1
    rows = recorder.call(aten.select.int, (tensor, 0, 0), {}) if is_one else tensor
    return recorder.call(op, (rows,), options)


def _right_side(recorder: Recorder, a: Any, b: Any) -> Any:
    """It holds vectors if it has the sizes of the left side, and else matrices."""
    if not 1 < b.ndim == a.ndim - 1:
        return b
    is_alike = functools.reduce(operator.and_, map(operator.eq, a.shape, b.shape))
    if recorder.decisions.as_in_example(is_alike, _DECIDES_RANK):
        return recorder.call(aten.reshape.default, (b, a.shape[:-1]), {})
    return recorder.call(aten.unsqueeze.default, (b, 0), {})


@_handles("linalg_solve", "linalg_solve_ex")
def _solve(recorder: Recorder, op: Any, a: Any, b: Any, **options: Any) -> Any:
    return recorder.call(op, (a, _right_side(recorder, a, b)), options)


@_handles("linalg_lstsq")
def _fit(recorder: Recorder, op: Any, a: Any, b: Any, *args: Any, **options: Any) -> Any:
    """Unless its matrices are tall, a batch has an empty vector for its residuals."""
    b, (rows, columns) = _right_side(recorder, a, b), a.shape[-2:]
    has_residuals = a.ndim > 2 and (options.get("driver") or "gelsy").lower() != "gelsy"
    if has_residuals and not recorder.decisions.as_in_example(rows > columns, _DECIDES_RANK):
        # This cuts nothing off, but lets the core know.
        count, axis = torch.sym_min(rows, columns), a.ndim - 2
        a = recorder.call(aten.narrow.default, (a, axis, 0, count), {})
        b = recorder.call(aten.narrow.default, (b, min(axis, b.ndim - 1), 0, count), {})
    return recorder.call(op, (a, b, *args), options)


@_handles("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
def _dropout(recorder: Recorder, op: Any, tensor: Any, p: float, train: bool) -> Any:
    return recorder.call(op, (tensor, p, train), {}) if train and p != 0 else tensor


@_handles("to.dtype", "to.dtype_layout", "to.device", "to.other", "type_as")
def _move(recorder: Recorder, op: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """A tensor that needs no change is returned itself. One that moves is a copy, also in ONNX."""
    if not isinstance(tensor, torch.Tensor):  # a number that C++ has wrapped
        wide = next((x for kind, x in _WIDEST.items() if isinstance(tensor, kind)), torch.bool)
        tensor = recorder.call(aten.scalar_tensor.default, (tensor,), {"dtype": wide})
    given = functools.partial(facts_of(op).among, (tensor, *args), kwargs)
    other = given("other")
    dtype, device = (
        (given("dtype"), given("device")) if other is None else (other.dtype, other.device)
    )
    is_same = dtype in (None, tensor.dtype) and device in (None, tensor.device)
    is_plain = given("memory_format") in (None, torch.preserve_format) and not given("copy")
    if is_same and is_plain and given("layout") in (None, torch.strided):
        return tensor
    moved = recorder.call(op, (tensor, *args), kwargs)
    return (
        moved if moved.device == tensor.device else recorder.call(aten.clone.default, (moved,), {})
    )
