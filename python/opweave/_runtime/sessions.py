"""Opens and runs sessions of ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opweave._runtime.tensors import from_memory, from_numpy, to_numpy
from opweave._torch.dtypes import onnx_code, torch_dtype
from opweave.errors import UsageError


def open_session(
    model: str | bytes,
    *,
    optimize: bool,
    libraries: Sequence[str | os.PathLike[str]] = (),
    data_folder: str | None = None,
) -> Any:
    """With `optimize`, it is the session that users get by default.

    `data_folder` is where a model that is given as bytes has its external data.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 4
    if data_folder is not None:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, data_folder)
    for library in dict.fromkeys(os.path.realpath(each) for each in libraries):
        try:
            options.register_custom_ops_library(library)
        except Exception as error:
            raise UsageError(f"cannot load the custom-op library {library}: {error}") from error
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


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
        from_memory(value.data_ptr(), value.shape(), torch_dtype(value.element_type()))
        for value in session.run_with_ort_values(None, values)
    ]
