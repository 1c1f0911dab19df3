"""The functions given to torch.onnx.register_custom_op_symbolic."""

from __future__ import annotations

from typing import Any

from torch.onnx._internal.torchscript_exporter import registration

from opweave._translations import Handler
from opweave.errors import Declined

# These register symbolic functions on import, and have plugins of ours in their place.
_REPLACED = ("torch.", "torchvision.")


def registered_symbolic(kind: str) -> Handler | None:
    """Runs the user's newest function for the opset being written, or for an older one."""
    group = registration.registry.get_function_group(kind)
    functions = {
        version: function
        for version, function in (group._functions._overrides.items() if group else ())
        if not getattr(function, "__module__", "").startswith(_REPLACED)
    }
    if not functions:
        return None
    from opweave._symbolic import Graph, symbolic_handler

    def newest(g: Graph, *operands: Any) -> Any:
        usable = [version for version in functions if version <= g.opset]
        if not usable:
            raise Declined(f"its symbolic function is registered from opset {min(functions)} on")
        return functions[max(usable)](g, *operands)

    return symbolic_handler(newest, lambda operands: (operands, {}))
