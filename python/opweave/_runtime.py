"""Runs an ONNX model in ONNX Runtime, on torch tensors."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch

from opweave._dtypes import onnx_code, torch_dtype

FALLBACK_DOMAIN = "org.pytorch.aten"


def open_session(model: str | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # What is run should be the graph as written, whatever a runtime's optimiser makes of it.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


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
    return _from_memory(array.ctypes.data, array.shape, dtype)


def _from_memory(address: int, shape: Sequence[int], dtype: torch.dtype | None) -> torch.Tensor:
    tensor = torch.empty(tuple(shape), dtype=dtype)
    if tensor.numel():
        ctypes.memmove(tensor.data_ptr(), address, tensor.nbytes)
    return tensor


def run_session(session: Any, feed: Mapping[str, Any]) -> list[Any]:
    arrays = {name: to_numpy(value) for name, value in feed.items()}
    described = (
        [*session.get_inputs(), *session.get_outputs()] if hasattr(session, "get_inputs") else []
    )
    if not any("bfloat16" in each.type or "float8" in each.type for each in described):
        return [from_numpy(result) for result in session.run(None, arrays)]
    # ONNX Runtime does not exchange the types that numpy lacks as arrays.
    from onnxruntime import OrtValue

    values = {
        name: OrtValue.ortvalue_from_numpy_with_onnx_type(array, onnx_code(feed[name].dtype))
        for name, array in arrays.items()
    }
    return [
        _from_memory(value.data_ptr(), value.shape(), torch_dtype(value.element_type()))
        for value in session.run_with_ort_values(None, values)
    ]


class Runner:
    """Runs a model given by its path or its bytes. Fallback nodes are run by calling torch."""

    def __init__(
        self, model: str | bytes, initializer: Callable[[str | bytes], Any] | None = None
    ) -> None:
        if isinstance(model, bytes):
            proto = onnx.load_from_string(model)
        else:
            proto = onnx.load(model, load_external_data=False)
        stored = {tensor.name for tensor in proto.graph.initializer}
        self._inputs = [
            (value.name, torch_dtype(value.type.tensor_type.elem_type))
            for value in proto.graph.input
            if value.name not in stored
        ]
        self._outputs = [value.name for value in proto.graph.output]
        self._run: Callable[[dict[str, Any]], list[Any]]
        if initializer is None and any(o.domain == FALLBACK_DOMAIN for o in proto.opset_import):
            from opweave._fallback import Interpreter

            if isinstance(model, str):
                onnx.load_external_data_for_model(proto, os.path.dirname(model))
            self._run = Interpreter(proto).run
        else:
            session = (initializer or open_session)(model)
            self._run = lambda feed: run_session(session, feed)

    def run(self, given: Sequence[Any], weights: Mapping[str, torch.Tensor]) -> dict[str, Any]:
        """`weights` supplies, by name, the inputs that follow those given."""
        rest = [name for name, _ in self._inputs[len(given) :]]
        if len(given) > len(self._inputs) or not weights.keys() >= set(rest):
            names = ", ".join(name for name, _ in self._inputs)
            raise TypeError(f"the ONNX model takes ({names}), but there are {len(given)} inputs")
        values = map(at_boundary, [*given, *(weights[name] for name in rest)])
        feed = {}
        for (name, dtype), value in zip(self._inputs, values, strict=True):
            # A target may have narrowed the model's int64 inputs.
            narrowed = dtype == torch.int32 and getattr(value, "dtype", None) == torch.int64
            feed[name] = value.int() if narrowed else value
        return dict(zip(self._outputs, self._run(feed), strict=True))
