"""PyTorch's dtypes, and ONNX's numbers for them."""

from __future__ import annotations

import torch

from opweave._core import ElementType

_ELEMENT_TYPES: dict[torch.dtype, ElementType] = {
    getattr(torch, name): member
    for name, member in ElementType.__members__.items()
    if isinstance(getattr(torch, name, None), torch.dtype)
}
_TORCH_DTYPES = {member.value: dtype for dtype, member in _ELEMENT_TYPES.items()}


def element_type(dtype: torch.dtype) -> ElementType:
    return _ELEMENT_TYPES.get(dtype, ElementType.unknown)


def onnx_code(dtype: torch.dtype) -> int:
    return int(element_type(dtype).value)


def torch_dtype(code: int) -> torch.dtype | None:
    return _TORCH_DTYPES.get(code)
