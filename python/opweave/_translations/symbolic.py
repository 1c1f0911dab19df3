"""The `g` that symbolic functions of the TorchScript exporter build their nodes with."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opweave._torch.dtypes import torch_dtype
from opweave._translations.nodes import emit
from opweave._translations.plugin import Handler
from opweave._translations.values import (
    Value,
    current,
    invoke,
)
from opweave.errors import Declined

_CASTS: dict[str, Callable[[Any], Any]] = {"i": int, "f": float, "s": str, "t": torch.as_tensor}


@dataclasses.dataclass(frozen=True)
class TensorType:
    """As much of torch.TensorType as symbolic functions use to read and state types."""

    element_type: torch.dtype | None
    shape: Sequence[Any] | None

    def dtype(self) -> torch.dtype | None:
        return self.element_type

    def scalarType(self) -> str | None:
        if self.element_type is None:
            return None
        name = torch.empty(0, dtype=self.element_type).type()
        return name.removeprefix("torch.").removesuffix("Tensor")

    def dim(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def varyingSizes(self) -> list[int | None] | None:
        return None if self.shape is None else [n if type(n) is int else None for n in self.shape]

    def sizes(self) -> list[int | None] | None:
        sizes = self.varyingSizes()
        return None if sizes is None or None in sizes else sizes

    def with_dtype(self, dtype: torch.dtype) -> TensorType:
        return TensorType(dtype, self.shape)

    def with_sizes(self, sizes: Sequence[int | None] | None) -> TensorType:
        return TensorType(self.element_type, sizes)

    def isSubtypeOf(self, other: Any) -> bool:
        return bool(torch.TensorType.get().isSubtypeOf(other))


class _Producer:
    """As much of the node that made a value as tells constants from the rest."""

    def __init__(self, constant: torch.Tensor | None) -> None:
        self._constant = constant

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return torch.Node

    def kind(self) -> str:
        return "onnx::Identity" if self._constant is None else "onnx::Constant"

    def mustBeNone(self) -> bool:
        return False

    def kindOf(self, attribute: str) -> str:
        return "t"

    def t(self, attribute: str) -> torch.Tensor | None:
        return self._constant


class GraphValue(Value):
    constant: torch.Tensor | None = None

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        # The helpers of torch.onnx tell values from Python's numbers with isinstance.
        return torch.Value

    def node(self) -> _Producer:
        return _Producer(self.constant)

    def type(self) -> TensorType:
        return TensorType(torch_dtype(self._info.dtype), self._sizes)

    def setType(self, stated: TensorType) -> GraphValue:
        self._handle = self.with_type(stated.element_type, stated.shape)._handle
        return self


def _attribute(key: str, value: Any) -> tuple[str, Any]:
    name, _, kind = key.rpartition("_")
    if not name or kind not in _CASTS:
        raise ValueError(f"g.op needs the attribute '{key}' to end in _i, _f, _s or _t")

    def cast(item: Any) -> Any:
        if isinstance(item, Value):
            raise Declined(f"the attribute '{name}' must not depend on run-time sizes or data")
        return _CASTS[kind](item)

    if value is None:
        return name, None
    many = isinstance(value, list | tuple | range) and kind != "t"
    return name, [cast(item) for item in value] if many else cast(value)


class SymbolicGraph:
    @property
    def opset(self) -> int:
        return current().call.opset

    def op(self, name: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        domain, _, op = name.rpartition("::")
        named = dict(_attribute(key, value) for key, value in attributes.items())
        if domain == "aten":
            return invoke(name, inputs, named)
        results = emit(domain, op, None, inputs, named, outputs)
        if op == "Constant" and isinstance(named.get("value"), torch.Tensor):
            results[0].constant = named["value"]
        return results[0] if outputs == 1 else tuple(results)


def symbolic_handler(
    function: Callable[..., Any], arrange: Callable[[list[Any]], tuple[Any, Any]]
) -> Handler:
    """`arrange` makes the function's args and kwargs of the node's operands."""

    def run(operands: list[Any]) -> Any:
        args, kwargs = arrange(operands)
        return function(SymbolicGraph(), *args, **kwargs)

    return Handler(run, GraphValue)
