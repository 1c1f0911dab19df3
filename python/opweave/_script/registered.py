"""The functions given to torch.onnx.register_custom_op_symbolic."""

from __future__ import annotations

from typing import Any

from opweave._torch import private
from opweave._translations.plugin import Handler
from opweave.errors import Declined

# These register symbolic functions on import, and have plugins of ours in their place.
_REPLACED = ("torch.", "torchvision.")


def registered_symbolic(kind: str) -> Handler | None:
    """Runs the user's newest function for the opset being written, or for an older one."""
    functions = {
        version: function
        for version, function in private.registered_symbolics(kind).items()
        if not getattr(function, "__module__", "").startswith(_REPLACED)
    }
    if not functions:
        return None
    from opweave._translations.symbolic import SymbolicGraph, symbolic_handler

    def newest(g: SymbolicGraph, *operands: Any) -> Any:
        usable = [version for version in functions if version <= g.opset]
        if not usable:
            raise Declined(f"its symbolic function is registered from opset {min(functions)} on")
        return functions[max(usable)](g, *operands)

    return symbolic_handler(newest, lambda operands: (operands, {}))
