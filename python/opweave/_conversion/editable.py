"""A converted model as an `onnx_ir.Model`, which its user may change."""

from __future__ import annotations

import hashlib
from typing import Any

import onnx
import onnx_ir


class EditableModel:
    def __init__(self, serialized: bytes) -> None:
        self.model: Any = onnx_ir.from_proto(onnx.load_from_string(serialized))
        self._original = hashlib.sha256(self._serialize()).digest()

    def _serialize(self) -> bytes:
        return bytes(onnx_ir.to_proto(self.model).SerializeToString())

    def replace(self, model: Any) -> None:
        if not isinstance(model, onnx_ir.Model):
            raise TypeError(f"model must be an onnx_ir.Model, not a {type(model).__name__}")
        # Its data file would not be beside a later save.
        self.model = onnx_ir.external_data.load_to_model(model)

    def edits(self) -> bytes | None:
        """The whole model, unless it is still as it was converted."""
        serialized = self._serialize()
        return None if hashlib.sha256(serialized).digest() == self._original else serialized

    def follow(self, serialized: bytes) -> None:
        """Takes on another conversion. The user may hold `model`, so that stays the same object."""
        other = onnx_ir.from_proto(onnx.load_from_string(serialized))
        self.model.graph = other.graph
        for part in ("functions", "metadata_props"):
            getattr(self.model, part).clear()
            getattr(self.model, part).update(getattr(other, part))
        self._original = hashlib.sha256(self._serialize()).digest()
