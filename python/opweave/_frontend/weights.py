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


def _without_data(name: str) -> CaptureError:
    return CaptureError(
        f"'{name}' is a meta or fake tensor, so it has no data to write\n"
        "  help: load the model's weights first, or pass export_params=False; fake weights can "
        "also be given later, to the result's apply_weights"
    )


class WeightStore:
    """The weights of one conversion. Both mappings are by the names in the `state_dict`."""

    def __init__(
        self, replacements: Mapping[str, torch.Tensor], names: Mapping[str, str], *, need_data: bool
    ) -> None:
        self._replacements = replacements
        self._names = names
        self._need_data = need_data
        self._storages: dict[int, tuple[_core.Storage, torch.UntypedStorage]] = {}
        self._seen: list[tuple[torch.Tensor, tuple[int, int]]] = []
        self._awaited: list[str] = []
        self.by_name: dict[str, torch.Tensor] = {}

    def onnx_name(self, name: str) -> str:
        return self._names.get(name, name)

    @property
    def by_onnx_name(self) -> dict[str, torch.Tensor]:
        return {self.onnx_name(name): tensor for name, tensor in self.by_name.items()}

    def data(
        self, name: str, tensor: torch.Tensor, role: _core.InputRole
    ) -> _core.TensorData | None:
        """None for a tensor without data, where none is needed yet."""
        tensor = self.by_name[name] = self._replacements.get(name, tensor)
        is_fake = private.is_fake(tensor)
        if tensor.is_meta or is_fake:
            if role.name not in ("parameter", "buffer") or (self._need_data and not is_fake):
                raise _without_data(name)
            self._awaited += [name] if self._need_data else []
            return None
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
        offset = int(plain.storage_offset())
        return _core.TensorData(dtype, plain.shape, plain.stride(), offset, self._storages[key][0])

    def end_conversion(self) -> None:
        for storage, _ in self._storages.values():
            storage.stop_noting_reads()

    def require_data(self) -> None:
        if self._awaited:
            raise _without_data(self._awaited[0])

    def changed(self) -> bool:
        """Whether PyTorch knows that a tensor has since been written or moved."""
        return any(_state(tensor) != state for tensor, state in self._seen)

    def outdated(self) -> bool:
        """Also finds writes that leave no trace, as through `.data`, to what was folded."""
        return self.changed() or any(each.reads_differ() for each, _ in self._storages.values())
