"""The values that a translation in Python computes with, and the call that it runs in."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
import enum
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import torch

from opweave import _core
from opweave._torch.dtypes import onnx_code, torch_dtype
from opweave.errors import Declined

_NONE = 1


class Kind(enum.IntEnum):
    """See OPWEAVE_KIND_ in plugin.h."""

    NONE = 0
    BOOL = enum.auto()
    INT = enum.auto()
    FLOAT = enum.auto()
    COMPLEX_NUMBER = enum.auto()
    STRING = enum.auto()
    DTYPE = enum.auto()
    LIST = enum.auto()
    TENSOR = enum.auto()
    COMPLEX_TENSOR = enum.auto()
    SEQUENCE = enum.auto()


@dataclasses.dataclass(frozen=True)
class Running:
    call: _core.Call
    # Declares a domain and the version that a node wants of it.
    use_domain: Callable[[str, int | None], None]
    value_type: type[Value]


_running: contextvars.ContextVar[Running] = contextvars.ContextVar("running")


def current() -> Running:
    running = _running.get(None)
    if running is None:
        raise RuntimeError("the builder works only within a translation, while a model is exported")
    return running


@contextlib.contextmanager
def within(running: Running) -> Iterator[None]:
    token = _running.set(running)
    try:
        yield
    finally:
        _running.reset(token)


def _operator(symbol: str, *, reflected: bool = False) -> Callable[..., Any]:
    def apply(self: Value, *others: Any) -> Any:
        return invoke(symbol, (*others, self) if reflected else (self, *others), {})

    return apply


class Value:
    """A tensor, or a number known only at run time. Operators mean what they do in PyTorch."""

    def __init__(self, call: _core.Call, handle: int) -> None:
        self._call = call
        self._handle = handle

    @property
    def _info(self) -> _core.Info:
        return self._call.describe(self._handle)

    @property
    def _sizes(self) -> list[Any] | None:
        if self._info.kind < Kind.LIST:
            return []
        return None if self._info.length < 0 else to_python(self._call.shape(self._handle))

    @property
    def dtype(self) -> Any:
        """A torch.dtype, or None if it is unknown."""
        return torch_dtype(self._info.dtype)

    @property
    def shape(self) -> Any:
        """A tuple of ints and, for dynamic sizes, of Values. Declines if the rank is unknown."""
        sizes = self._sizes
        if sizes is None:
            raise Declined("the rank of a tensor is unknown")
        return tuple(sizes)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def to(self, dtype: torch.dtype) -> Value:
        """A tensor of `dtype`; a number becomes one of rank 0."""
        return wrap(self._call.to_tensor(self._handle, onnx_code(dtype)))

    def item(self) -> Any:
        """The number in a tensor of one element."""
        return to_python(self._call.to_scalar(self._handle))

    def with_type(self, dtype: torch.dtype | None, shape: Sequence[Any] | None = None) -> Value:
        """States what cannot be inferred, such as the result of a custom node. None is unknown."""
        code = 0 if dtype is None else onnx_code(dtype)
        return wrap(self._call.state_type(self._handle, code, to_handle(shape)))

    def __bool__(self) -> NoReturn:
        raise Declined("the translation branches on a value that is known only at run time")

    def __repr__(self) -> str:
        sizes = self._sizes
        shape = "..." if sizes is None else [n if isinstance(n, int) else None for n in sizes]
        return f"Value({torch_dtype(self._info.dtype)}, {shape})"

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reflected=True)
    __pow__, __rpow__ = _operator("**"), _operator("**", reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", reflected=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", reflected=True)
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _operator("=="), _operator("!=")
    __neg__, __invert__ = _operator("-"), _operator("~")
    __matmul__ = _operator("aten::matmul")
    __hash__ = object.__hash__
    # Makes numpy's operators defer to these.
    __array_ufunc__ = None


def wrap(handle: int) -> Value:
    running = current()
    return running.value_type(running.call, handle)


def to_python(handle: int) -> Any:
    call = current().call
    info = call.describe(handle)
    match info.kind:
        case Kind.NONE:
            return None
        case Kind.LIST:
            return [to_python(call.item(handle, index)) for index in range(info.length)]
        case Kind.STRING:
            return call.text(handle)
        case Kind.DTYPE:
            return torch_dtype(info.dtype)
        case Kind.COMPLEX_NUMBER:
            return complex(info.real, info.imag)
        case Kind.BOOL if info.is_constant:
            return bool(info.lowest)
        case Kind.INT if info.is_constant:
            return info.lowest
        case Kind.FLOAT if info.is_constant:
            return info.real
    return wrap(handle)


def to_handle(value: Any) -> int:
    call = current().call
    match value:
        case None:
            return _NONE
        case Value():
            if value._call is not call:
                raise ValueError("a value was used outside the translation that made it")
            return value._handle
        case torch.Tensor() | np.ndarray() | np.generic():
            return constant(value)._handle
        case bool():
            return call.make_literal(Kind.BOOL, value, real=float(value))
        case int():
            return call.make_literal(Kind.INT, int(value), real=float(value))
        case float():
            return call.make_literal(Kind.FLOAT, real=value)
        case complex():
            return call.make_literal(Kind.COMPLEX_NUMBER, real=value.real, imag=value.imag)
        case str() | bytes():
            text = value if isinstance(value, str) else value.decode()
            return call.make_literal(Kind.STRING, text=text)
        case torch.dtype():
            return call.make_literal(Kind.DTYPE, onnx_code(value))
        case Sequence():
            return call.make_list([to_handle(item) for item in value])
    raise TypeError(f"a translation cannot use a {type(value).__name__} as a value")


def invoke(
    op: str,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    outputs: int = 0,
    *,
    exact: bool = False,
) -> Any:
    handles = [to_handle(value) for value in (*args, *kwargs.values())]
    return to_python(current().call.invoke(op, handles, list(kwargs), outputs, exact))


def constant(values: Any, dtype: torch.dtype | None = None) -> Value:
    """A constant tensor, from whatever `torch.as_tensor` takes."""
    call = current().call
    if isinstance(values, np.ndarray | np.generic):
        array = np.array(values, order="C")
        # torch does not know numpy's extension types, such as bfloat16, but names them alike.
        raw = torch.from_numpy(array.reshape(-1).view(np.uint8))
        values = raw.view(getattr(torch, array.dtype.name)).reshape(array.shape)
    tensor = torch.as_tensor(values, dtype=dtype).detach().cpu()
    if tensor.is_complex():
        parts = constant(tensor.real), constant(tensor.imag)
        return wrap(call.make_complex(*map(to_handle, parts)))
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.reshape(-1))
    elements = flat.view(torch.uint8).numpy().tobytes()
    return wrap(call.make_constant(onnx_code(tensor.dtype), tensor.shape, elements))
