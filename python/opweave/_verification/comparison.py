"""Says how results of ONNX Runtime differ from PyTorch's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import torch

from opweave._torch.private import pytree

# Rounding grows with a model's depth, and with the size of the values that were summed. So the
# absolute tolerance is this share of the largest finite value in the result, if that is above 1.
_TOLERANCES = {
    torch.float64: (1e-7, 1e-9),
    torch.float32: (1e-3, 1e-4),
    torch.float16: (1e-2, 1e-2),
}
_NARROWER = 5e-2, 5e-2
# Both tolerances, after a pass that gives up precision.
_AFTER_PASS = {"float16": 1e-2, "int8": 5e-2, "int4": 0.25}


class Comparison:
    def __init__(self, rtol: float | None, atol: float | None) -> None:
        self._rtol = rtol
        self._atol = atol
        self._least = 0.0
        self.largest_error = 0.0

    def allow_for(self, passes: Iterable[str]) -> None:
        self._least = max((_AFTER_PASS.get(name, 0.0) for name in passes), default=0.0)

    def difference(self, got: torch.Tensor, expected: Any) -> str:
        """Empty if there is none."""
        from opweave._runtime.tensors import at_boundary

        wanted = at_boundary(expected)
        narrowed = (got.dtype, wanted.dtype) == (torch.int32, torch.int64)
        if got.shape != wanted.shape or (got.dtype != wanted.dtype and not narrowed):
            return (
                f"it is {got.dtype} {list(got.shape)}, "
                f"where PyTorch gives {wanted.dtype} {list(wanted.shape)}"
            )
        if wanted.is_floating_point():
            # A Python float is most often the item of a float32 tensor.
            precision = torch.float32 if isinstance(expected, float) else wanted.dtype
            rtol, atol = (max(x, self._least) for x in _TOLERANCES.get(precision, _NARROWER))
            got, wanted = got.double(), wanted.double()
            atol *= max(1.0, _largest_finite(wanted))
            rtol = rtol if self._rtol is None else self._rtol
            atol = atol if self._atol is None else self._atol
            wrong = ~torch.isclose(got, wanted, rtol, atol, equal_nan=True)
            self.largest_error = max(self.largest_error, _largest_finite(got - wanted))
        else:
            wrong = got != wanted
        if not wrong.any():
            return ""
        index = tuple(wrong.nonzero()[0].tolist())
        return (
            f"{int(wrong.sum())} of {wrong.numel()} elements differ; {list(index)} is "
            f"{got[index].item()}, where PyTorch gives {wanted[index].item()}"
        )

    def outputs_difference(self, got: Mapping[str, Any], expected: Any) -> str:
        """The model may have further outputs, for its state."""
        named = [(name, leaf) for name, value in got.items() for leaf in pytree.tree_leaves(value)]
        wanted = [x for x in pytree.tree_leaves(expected) if not isinstance(x, str | None)]
        has_sequence = any(isinstance(value, list) for value in got.values())
        if len(named) < len(wanted) or (has_sequence and len(named) != len(wanted)):
            return f"there are {len(named)} results, where PyTorch gives {len(wanted)}"
        for (name, value), leaf in zip(named, wanted, strict=False):
            if difference := self.difference(value, leaf):
                return f"the output '{name}' is not PyTorch's: {difference}"
        return ""


def _largest_finite(values: torch.Tensor) -> float:
    # Masks hold a dtype's most negative number in place of -inf.
    sizes = values.abs()
    sizes = sizes[sizes < 1e30]
    return float(sizes.max()) if sizes.numel() else 0.0
