"""The functions given to torch.onnx.register_custom_op_symbolic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from opweave._torch import private
from opweave._translations.plugin import Handler
from opweave.errors import Declined

# These register symbolic functions on import, and have plugins of ours in their place.
_REPLACED = ("torch.", "torchvision.")


def registered_symbolics() -> dict[str, Handler]:
    """By the op's name without an overload."""
    found = {}
    for kind, given in private.registered_symbolics().items():
        functions = {
            version: function
            for version, function in given.items()
            if not getattr(function, "__module__", "").startswith(_REPLACED)
        }
        if functions:
            found[kind] = _handler(functions)
    return found


def registered_table() -> dict[Any, Handler]:
    """As entries of `custom_translation_table`."""
    packets = {
        getattr(getattr(torch.ops, kind.partition("::")[0]), kind.partition("::")[2], None): handler
        for kind, handler in registered_symbolics().items()
    }
    return {packet: handler for packet, handler in packets.items() if packet is not None}


def _handler(functions: dict[int, Callable[..., Any]]) -> Handler:
    """Runs the user's newest function for the opset being written, or for an older one."""
    from opweave._translations.symbolic import SymbolicGraph, symbolic_handler

    def newest(g: SymbolicGraph, *operands: Any) -> Any:
        usable = [version for version in functions if version <= g.opset]
        if not usable:
            raise Declined(f"its symbolic function is registered from opset {min(functions)} on")
        return functions[max(usable)](g, *operands)

    return symbolic_handler(newest, lambda operands: (operands, {}))
