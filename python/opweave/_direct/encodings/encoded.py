"""A tensor that forward sees whole, and whose parts are plain tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import torch

from opweave._direct.evaluation import in_earnest
from opweave._direct.recorder import Recorder
from opweave._torch import private
from opweave.errors import CaptureError


class Encoded(private.Wrapper):
    encoded_dtype: torch.dtype
    encoded_shape: torch.Size

    @classmethod
    def like(cls, part: torch.Tensor, dtype: torch.dtype, shape: Any) -> Self:
        # With a quantised dtype, C++ would take it for a class that it is not.
        made: Self = private.make_wrapper(cls, torch.float32, part.device)
        made.encoded_dtype, made.encoded_shape = dtype, torch.Size(shape)
        return made

    @classmethod
    def __torch_dispatch__(cls, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        raise CaptureError(f"forward has kept a {cls.__name__.lower()} tensor beyond its capture")

    @property
    def dtype(self) -> Any:  # type: ignore[override]
        return self.encoded_dtype

    @property
    def shape(self) -> Any:  # type: ignore[override]
        return self.encoded_shape

    @property
    def ndim(self) -> int:  # type: ignore[override]
        return len(self.encoded_shape)

    def __repr__(self) -> str:  # type: ignore[override]
        return f"tensor(..., size={tuple(self.shape)}, dtype={self.dtype})"


def unpacked(recorder: Recorder, weight: Any, unpack: Callable[[Any], Any]) -> Any:
    """The parts of a real weight. They are made once, so that each is one weight in the model."""
    key = id(weight) if isinstance(weight, torch.Tensor) else hash(weight)
    if key not in recorder.unpacked:
        with in_earnest():
            recorder.unpacked[key] = weight, unpack(weight)
    return recorder.unpacked[key][1]
