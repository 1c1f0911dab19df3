"""Translations as plain Python functions, for trying an idea before it becomes a plugin.

    @builder.translation
    def swish(x, beta):
        return x * builder.onnx.Sigmoid(x * beta)

    opweave.export(model, args, custom_translation_table={torch.ops.acme.swish.default: swish})

Tensors, and numbers that are known only at run time, arrive as `Value`s; all else as plain Python.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opweave._translations.table import Translation
from opweave._translations.values import Value, constant, current, invoke
from opweave.errors import Declined

__all__ = [
    "Declined",
    "Namespace",
    "Translation",
    "Value",
    "aten",
    "constant",
    "onnx",
    "opset",
    "translation",
    "warn",
]


def opset() -> int:
    """The ONNX opset being written."""
    return current().call.opset


def warn(message: str) -> None:
    """Tells the user something about this op, provided that the translation succeeds."""
    current().call.warn(message)


class Namespace:
    """The nodes of an ONNX domain: `Namespace("com.acme", version=1).Swish(x, beta=1.5)`.

    Keywords are attributes, except that `outputs=2` asks for a list of two outputs.
    """

    def __init__(self, domain: str, version: int | None = None) -> None:
        self._domain = domain
        self._version = version

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)

        def emit(*args: Any, outputs: int = 0, **kwargs: Any) -> Any:
            if self._domain not in ("aten", "onnx"):
                current().use_domain(self._domain, self._version)
            return invoke(f"{self._domain}::{name}", args, kwargs, outputs)

        return emit


# PyTorch's ops, translated by whichever plugin has them; the overload follows from the arguments.
aten = Namespace("aten")
# ONNX's ops, spelled as in opset 26 whatever the opset being written.
onnx = Namespace("onnx")


def translation(function: Callable[..., Any]) -> Translation:
    """Marks an entry of `custom_translation_table` as written on this builder, not in onnxscript.

    It gets the op's arguments, with defaults filled in, and may raise `Declined`.
    """
    return Translation(function)
