"""Runs a model on the arguments of the PyTorch model that it came from."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import onnx
import torch

from opweave._runtime.fallback import FALLBACK_DOMAIN, FallbackRunner
from opweave._runtime.sessions import open_session, run_session
from opweave._runtime.tensors import at_boundary
from opweave._torch.dtypes import torch_dtype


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
            if isinstance(model, str):
                onnx.load_external_data_for_model(proto, os.path.dirname(model))
            self._run = FallbackRunner(proto).run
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
