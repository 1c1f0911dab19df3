"""PyTorch's functions that read a tensor or a size without calling an op, done symbolically."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch

from opweave._direct import indexing, sources
from opweave._direct.aliases import call_unless_in_doubt
from opweave._direct.evaluation import in_earnest
from opweave._direct.lookahead import safe_contiguity
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.plain_numbers import WITH_PLAIN_NUMBERS
from opweave._direct.recorder import Recorder, aten
from opweave._direct.special_ops import UNKNOWN_LAYOUT, is_contiguous
from opweave._direct.stand_in import StandIn
from opweave._torch import private
from opweave._torch.private import pytree

Function = TypeVar("Function", bound=Callable[..., Any])
# Each takes the recorder first. One that gives NotImplemented leaves the call to PyTorch.
FUNCTIONS: dict[Any, Callable[..., Any]] = dict(WITH_PLAIN_NUMBERS)


def _replaces(*originals: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        FUNCTIONS.update(dict.fromkeys(originals, function))
        return function

    return register


def _method(*names: str) -> Callable[[Function], Function]:
    """A stand-in gets it as a method too, as PyTorch's own Python code calls past the mode."""

    def register(function: Function) -> Function:
        for name in names:
            original = getattr(torch.Tensor, name)
            FUNCTIONS[original] = function
            setattr(StandIn, name, _bound(function, original))
        return function

    return register


def _bound(function: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(self: StandIn, *args: Any, **kwargs: Any) -> Any:
        if not self.tape_recorder.is_running:
            return original(self.computed(), *args, **kwargs)
        result = function(self.tape_recorder, self, *args, **kwargs)
        return original(self, *args, **kwargs) if result is NotImplemented else result

    return method


@_method("item")
def item(recorder: Recorder, tensor: Any) -> Any:
    value = recorder.value_of(tensor)
    if value.epoch == recorder.epoch:
        constant = recorder.compute(value)
        with in_earnest():
            return constant.item()
    return recorder.call(aten.item.default, (tensor,), {})


@_method("__bool__")
def _truth(recorder: Recorder, tensor: Any) -> bool:
    if any(type(size) is int and size != 1 for size in tensor.shape):
        raise RuntimeError("the truth of a tensor that has not just one element is ambiguous")
    return recorder.decisions.truth(
        item(recorder, tensor), sources.caller() or private.frame(), tensor
    )


@_method("__int__")
def _to_int(recorder: Recorder, tensor: Any) -> int:
    return int(item(recorder, tensor))


@_method("__float__")
def _to_float(recorder: Recorder, tensor: Any) -> float:
    return float(item(recorder, tensor))


@_method("__index__")
def _to_index(recorder: Recorder, tensor: Any) -> int:
    is_many = any(type(size) is int and size != 1 for size in tensor.shape)
    if is_many or tensor.dtype.is_floating_point or tensor.dtype.is_complex:
        raise TypeError("only an integer tensor of one element can be an index")
    return int(item(recorder, tensor))


@_method("tolist")
def _to_list(recorder: Recorder, tensor: Any) -> Any:
    value = recorder.value_of(tensor)
    if value.epoch == recorder.epoch:
        constant = recorder.compute(value)
        with in_earnest():
            return constant.tolist()
    if tensor.ndim == 0:
        return item(recorder, tensor)
    rows = (recorder.call(aten.select.int, (tensor, 0, i), {}) for i in range(tensor.shape[0]))
    return [_to_list(recorder, row) for row in rows]


@_method("numpy")
def _to_numpy(recorder: Recorder, tensor: Any, *, force: bool = False) -> Any:
    # In `x.numpy().tolist()`, the array is only a detour.
    is_detour = sources.method_called_on_result() in ("tolist", "item")
    return tensor if is_detour else _checked_array(recorder, tensor)


def _checked_array(recorder: Recorder, tensor: Any) -> Any:
    """NumPy gets the example's data, which the model then checks. It may not write them."""
    value = recorder.value_of(tensor)
    example = recorder.compute(value)
    with in_earnest():
        copy = example.clone()
        array = copy.clone().numpy(force=True)
    if value.epoch != recorder.epoch:
        if tensor.dtype.is_floating_point or tensor.dtype.is_complex:
            raise recorder.refusal("NumPy is given floats that the model computes or holds")
        for size in tensor.shape:
            int(size)
        same = recorder.call(aten.eq.Tensor, (tensor, recorder.literal(copy)), {})
        bool(item(recorder, recorder.call(aten.all.default, (same,), {})).__index__())
    array.flags.writeable = False
    recorder.arrays.append((value, copy))
    return array


@_method("__array__")
def _to_array(recorder: Recorder, tensor: Any, dtype: Any = None, **_: Any) -> Any:
    array = _checked_array(recorder, tensor)
    return array if dtype is None else array.astype(dtype)


@_method("data_ptr", "untyped_storage", "storage", "__dlpack__", "apply_", "map_", "set_")
def _memory(recorder: Recorder, *_: Any, **__: Any) -> Any:
    raise recorder.refusal("the model reaches for a tensor's memory, which a capture cannot follow")


@_method("backward")
@_replaces(torch.autograd.backward)
def _backward(recorder: Recorder, *_: Any, **__: Any) -> Any:
    raise recorder.refusal("the model calls backward, which torch.autograd.grad can stand for")


@_replaces(torch.autograd.grad)
def _gradient(recorder: Recorder, *_: Any, **__: Any) -> Any:
    if recorder.differentiates:
        return NotImplemented
    recorder.wants_gradients = True
    raise recorder.refusal("the model takes a gradient")


@_replaces(torch.Tensor.data.__get__)  # type: ignore[attr-defined]
def _data(recorder: Recorder, tensor: Any) -> Any:
    return tensor.detach()


@_replaces(torch.Tensor.data.__set__)  # type: ignore[attr-defined]
def _set_data(recorder: Recorder, tensor: Any, data: Any) -> None:
    """`Module.to` assigns each weight to itself where it changes nothing."""
    if data is not tensor:
        raise recorder.refusal("the model assigns to a tensor's .data; write .data.copy_(...)")


def _has_unknown_layout(recorder: Recorder, tensor: Any) -> bool:
    if type(tensor) is StandIn:
        return tensor.tape_value.type.layout is None
    return bool(recorder.made_up) and (tensor is None or private.is_transformed(tensor))


@_method("stride", "storage_offset", "as_strided")
@_replaces(torch.as_strided)
def _read_layout(recorder: Recorder, tensor: Any = None, *_: Any, **__: Any) -> Any:
    """Only PyTorch's own code may get strides that are made up."""
    if recorder.is_observed and _has_unknown_layout(recorder, tensor):
        raise recorder.refusal(UNKNOWN_LAYOUT)
    return NotImplemented


@_method("is_contiguous")
def _is_contiguous(recorder: Recorder, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    frame = sources.caller()
    if frame and not args and not kwargs and _has_unknown_layout(recorder, tensor):
        answer = safe_contiguity(frame, recorder.sources.root, tensor)
        if answer is not None:
            return answer
    _read_layout(recorder, tensor)
    return (
        is_contiguous(recorder, tensor, *args, **kwargs)
        if type(tensor) is StandIn
        else NotImplemented
    )


@_method("contiguous")
def _contiguous(
    recorder: Recorder, tensor: Any, memory_format: Any = torch.contiguous_format
) -> Any:
    if recorder.is_observed:
        return NotImplemented
    given = recorder.value_of(tensor).type
    if given.layout is not None and recorder.inference.layouts.fits(given, memory_format):
        return tensor
    return call_unless_in_doubt(
        recorder, aten.contiguous.default, tensor, memory_format=memory_format
    )


@_method("__getitem__")
def _get_item(recorder: Recorder, tensor: Any, index: Any) -> Any:
    items = None if recorder.is_observed else indexing.usual_items(tensor, index)
    return NotImplemented if items is None else indexing.get_item(recorder, tensor, items)


@_method("__setitem__")
def _set_item(recorder: Recorder, tensor: Any, index: Any, value: Any) -> Any:
    items = None if recorder.is_observed else indexing.usual_items(tensor, index)
    is_usual = type(value) in (bool, int, float) or isinstance(value, (torch.Tensor, *SYMBOLIC))
    if items is None or not is_usual:
        return NotImplemented
    indexing.set_item(recorder, tensor, items, value)
    return None


def _dtype_of(leaf: Any) -> torch.dtype:
    if isinstance(leaf, torch.Tensor):
        return leaf.dtype
    if isinstance(leaf, bool | torch.SymBool):
        return torch.bool
    return torch.int64 if isinstance(leaf, int) else torch.get_default_dtype()


@_replaces(torch.tensor, torch.as_tensor, torch.asarray)
def _tensor(
    recorder: Recorder, data: Any = None, dtype: Any = None, device: Any = None, **_: Any
) -> Any:
    """Of data that have symbolic numbers or tensors among them."""
    if isinstance(data, torch.Tensor) or data is None:
        return NotImplemented
    if hasattr(type(data), "as_tensor"):  # a list whose length varies
        return data.as_tensor(dtype).to(device)
    leaves = pytree.tree_leaves(tuple(data) if isinstance(data, torch.Size) else data)
    leaves = [x for leaf in leaves for x in (leaf if isinstance(leaf, torch.Size) else [leaf])]
    varying = (torch.Tensor, *SYMBOLIC)
    if not any(isinstance(leaf, varying) for leaf in leaves):
        # On the meta device the data would be lost.
        is_meta = device is not None and torch.device(device).type == "meta"
        return torch.tensor(data, dtype=dtype).to(device) if is_meta else NotImplemented
    if not all(isinstance(leaf, (int, float, *varying)) for leaf in leaves):
        return NotImplemented
    dtype = dtype or functools.reduce(torch.promote_types, map(_dtype_of, leaves))

    def build(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return torch.stack(list(map(build, part)))
        if isinstance(part, torch.Tensor):
            return part.detach().reshape(()).to(device, dtype)
        return recorder.call(aten.scalar_tensor.default, (part,), {"dtype": dtype}).to(device)

    return build(data)


@_replaces(torch.Tensor.new_tensor)
def _new_tensor(recorder: Recorder, like: Any, data: Any, **options: Any) -> Any:
    given = options.get("dtype") or like.dtype, options.get("device") or like.device
    return _tensor(recorder, data, *given)


@_replaces(torch.sparse_coo_tensor)
def _sparse(
    recorder: Recorder, indices: Any, values: Any, size: Any = None, *, dtype: Any = None, **_: Any
) -> Any:
    """Its C++ takes only plain ints for the sizes."""
    from opweave._direct.encodings.sparse import Sparse

    places, elements = torch.as_tensor(indices).long(), torch.as_tensor(values, dtype=dtype)
    if elements.ndim != 1:
        raise recorder.refusal("a sparse tensor has dense axes")
    return Sparse.of(places, elements, (places.amax(1) + 1).tolist() if size is None else size)


@_replaces(*private.TENSOR_ASSERTIONS)
def _assertion(*_: Any, **__: Any) -> None:
    """Where it fails, PyTorch has no result either."""
