"""A tensor without data, which stands for a value of the tape."""

from __future__ import annotations

import math
from typing import Any

from opweave._direct.lookahead import is_message
from opweave._direct.tape import Value
from opweave._torch import private
from opweave._torch.private import pytree


class StandIn(private.Wrapper):
    """C++ asks Python for its sizes and strides, so nothing can read a made-up one."""

    # The names are long, as models give tensors attributes of their own.
    tape_value: Value
    tape_recorder: Any

    @classmethod
    def of(cls, recorder: Any, value: Value) -> StandIn:
        made: StandIn = private.make_wrapper(cls, value.type.dtype, value.type.device)
        made.tape_value, made.tape_recorder = value, recorder
        return made

    @classmethod
    def __torch_dispatch__(cls, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        """Only outside a capture: forward has left this tensor in a cache of its own."""
        args, kwargs = pytree.tree_map_only(cls, cls.computed, (args, kwargs or {}))
        return op(*args, **kwargs)

    def computed(self) -> Any:
        if self.tape_recorder.is_running:
            raise self.tape_recorder.refusal(
                "an op runs out of the capture's sight, as in a thread"
            )
        return self.tape_recorder.compute(self.tape_value)

    @property
    def shape(self) -> Any:  # type: ignore[override]
        return (
            self.tape_value.type.shape if self.tape_recorder.is_running else self.computed().shape
        )

    @property
    def ndim(self) -> int:  # type: ignore[override]
        return len(self.tape_value.type.sizes)

    @property
    def dtype(self) -> Any:  # type: ignore[override]
        return self.tape_value.type.dtype

    @property
    def device(self) -> Any:  # type: ignore[override]
        return self.tape_value.type.device

    def dim(self) -> int:
        return len(self.tape_value.type.sizes)

    def size(self, dim: Any = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> Any:
        return math.prod(self.shape)

    ndimension, nelement = dim, numel

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d tensor")
        return int(self.shape[0])

    def __repr__(self) -> str:  # type: ignore[override]
        return f"tensor(..., size={tuple(self.shape)}, dtype={self.dtype})"

    def __format__(self, spec: str) -> str:
        """PyTorch gives the text of the number for rank 0, which may well be a key."""
        is_key = self.ndim == 0 and not self.dtype.is_floating_point and not self.dtype.is_complex
        if not is_key or is_message(private.frame(1)):
            return repr(self)
        number = self.item()
        return format(number.node.guard_int() if hasattr(number, "node") else number, spec)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return memo.setdefault(id(self), self.clone())
