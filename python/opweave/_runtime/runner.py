"""Runs a model on the arguments of the PyTorch model that it came from."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx
import torch

from opweave._runtime.library import runtime_library
from opweave._runtime.migration import FALLBACK_DOMAIN, migrate
from opweave._runtime.sessions import open_session, run_session
from opweave._runtime.tensors import at_boundary
from opweave._torch.dtypes import torch_dtype


class Runner:
    """Runs a model given by its path or its bytes. `libraries` have the kernels of custom ops."""

    def __init__(
        self,
        model: str | bytes,
        initializer: Callable[[str | bytes], Any] | None = None,
        *,
        optimize: bool = True,
        libraries: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        if isinstance(model, bytes):
            proto = onnx.load_from_string(model)
        else:
            proto = onnx.load(model, load_external_data=False)
        self._defaulted = {tensor.name for tensor in proto.graph.initializer}
        self._dtypes = {
            v.name: torch_dtype(v.type.tensor_type.elem_type) for v in proto.graph.input
        }
        self.input_names = list(self._dtypes)
        self.output_names = [value.name for value in proto.graph.output]
        noted = {entry.key: entry.value for entry in proto.metadata_props}
        self.passes = [text.partition(":")[0] for text in noted.get("opweave.passes", "").split()]
        if initializer is not None:
            self._session = initializer(model)
            return
        folder = None
        if any(each.domain == FALLBACK_DOMAIN for each in proto.opset_import):
            libraries = [*libraries, runtime_library()]
            if migrate(proto.graph):
                folder = os.path.dirname(os.path.abspath(model)) if isinstance(model, str) else None
                model = proto.SerializeToString()
        self._session = open_session(
            model, optimize=optimize, libraries=libraries, data_folder=folder
        )

    def run(
        self, given: Sequence[Any], weights: Mapping[str, Any], state: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The inputs that follow those given come from `state`, their default, or `weights`."""
        required = [name for name in self.input_names if name not in self._defaulted]
        named = {name: weights[name] for name in required if name in weights}
        named |= dict(zip(required, given, strict=False)) | dict(state)
        if len(given) > len(required) or not named.keys() >= set(required):
            names = ", ".join(required)
            raise TypeError(f"the ONNX model takes ({names}), but there are {len(given)} inputs")
        feed = {name: at_boundary(value) for name, value in named.items()}
        for name, value in feed.items():
            # A target may have narrowed the model's int64 inputs.
            if self._dtypes[name] == torch.int32 and getattr(value, "dtype", None) == torch.int64:
                feed[name] = value.int()
        return dict(zip(self.output_names, run_session(self._session, feed), strict=True))
