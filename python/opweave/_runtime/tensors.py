"""Carries values between PyTorch and ONNX runtimes."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch

from opweave._torch.dtypes import onnx_code, torch_dtype


def at_boundary(value: Any) -> Any:
    """As a value crosses into ONNX: a number has rank 0, a complex tensor a last axis of 2."""
    if isinstance(value, list | tuple):
        return [at_boundary(item) for item in value]
    if not isinstance(value, torch.Tensor):
        value = torch.from_numpy(np.array(value))
    tensor = value.detach().resolve_conj().resolve_neg().cpu()
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).contiguous()


def to_numpy(value: Any) -> Any:
    if isinstance(value, list):
        return [to_numpy(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return value
    dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx_code(value.dtype))
    return value.reshape(-1).clone().view(torch.uint8).numpy().view(dtype).reshape(value.shape)


def from_numpy(value: Any) -> Any:
    if isinstance(value, list):
        return [from_numpy(item) for item in value]
    if value is None or np.asarray(value).dtype.kind in "OSU":
        return value
    array = np.array(value, order="C")
    dtype = torch_dtype(onnx.helper.np_dtype_to_tensor_dtype(array.dtype))
    return from_memory(array.ctypes.data, array.shape, dtype)


def from_memory(address: int, shape: Sequence[int], dtype: torch.dtype | None) -> torch.Tensor:
    tensor = torch.empty(tuple(shape), dtype=dtype)
    if tensor.numel():
        ctypes.memmove(tensor.data_ptr(), address, tensor.nbytes)
    return tensor
