"""Hands the core a model's tensors where they lie, without copying them."""

from __future__ import annotations

from collections.abc import Mapping

import torch

from opweave import _core
from opweave._torch import private
from opweave._torch.dtypes import element_type
from opweave.errors import CaptureError


def _state(tensor: torch.Tensor) -> tuple[int, int]:
    version = 0 if tensor.is_inference() else private.version(tensor)
    return version, tensor.untyped_storage().data_ptr()


class WeightStore:
    def __init__(self, replacements: Mapping[str, torch.Tensor], *, need_data: bool) -> None:
        self._replacements = replacements
        self._need_data = need_data
        self._storages: dict[int, tuple[_core.Storage, torch.UntypedStorage]] = {}
        self._seen: list[tuple[torch.Tensor, tuple[int, int]]] = []
        self.by_name: dict[str, torch.Tensor] = {}

    def data(
        self, name: str, tensor: torch.Tensor, role: _core.InputRole
    ) -> _core.TensorData | None:
        """None for a tensor without data, where the model is written without weights anyway."""
        tensor = self.by_name[name] = self._replacements.get(name, tensor)
        if tensor.is_meta or private.is_fake(tensor):
            if not self._need_data and role.name in ("parameter", "buffer"):
                return None
            raise CaptureError(
                f"'{name}' is a meta or fake tensor, so it has no data to write\n"
                "  help: load the model's weights first, or pass export_params=False"
            )
        dtype = element_type(tensor.dtype)
        if tensor.layout != torch.strided or dtype is _core.ElementType.unknown:
            raise CaptureError(
                f"'{name}' is a {tensor.layout} tensor of {tensor.dtype}, which ONNX cannot hold\n"
                "  help: make it an ordinary tensor, with to_dense() or dequantize()"
            )
        if private.is_traceable_wrapper_subclass(tensor):
            raise CaptureError(
                f"'{name}' is a {type(tensor).__name__}, which only wraps other tensors\n"
                "  help: export torch.export.export(...).run_decompositions({}), which unwraps it"
            )
        self._seen.append((tensor, _state(tensor)))
        plain = tensor.detach().resolve_conj().resolve_neg().cpu()
        storage = plain.untyped_storage()
        # Tied weights must share one Storage, by which the core recognises them.
        key = private.identity(storage)
        if key not in self._storages:
            self._storages[key] = _core.Storage(storage), storage
        shared = self._storages[key][0]
        offset = int(plain.storage_offset())
        return _core.TensorData(dtype, plain.shape, plain.stride(), offset, shared)

    def changed(self) -> bool:
        """Whether a tensor has since been written or moved, which outdates what was folded."""
        return any(_state(tensor) != state for tensor, state in self._seen)
