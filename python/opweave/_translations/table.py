"""Reads `custom_translation_table`."""

from __future__ import annotations

import dataclasses
import functools
import importlib.util
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch

from opweave._torch import private
from opweave._torch.ops import target_name
from opweave._translations.plugin import Handler, call_by_schema


@dataclasses.dataclass(frozen=True)
class Translation:
    """A function on the builder, as `translation` returns it."""

    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def _handler(
    function: Callable[..., Any] | Handler, schema: torch.FunctionSchema | None
) -> Handler:
    if isinstance(function, Handler):
        return function
    if isinstance(function, Translation):
        signature = inspect.signature(function.function)
        return Handler(functools.partial(call_by_schema, function, signature, schema))
    if importlib.util.find_spec("onnxscript") is None:
        raise TypeError(
            f"custom_translation_table holds {function!r}, which is taken to be written in "
            "onnxscript; install that, or mark the function with @opweave.builder.translation"
        )
    from opweave._translations.onnxscript import onnxscript_handler

    return onnxscript_handler(function, schema)


def _overloads(key: Any) -> list[Any]:
    if isinstance(key, torch.library.CustomOpDef):
        return [private.overload_of(key)]
    if isinstance(key, private.OpOverloadPacket):
        overloads = (getattr(key, name) for name in key.overloads())
        # Forms that write are derived from the pure op; the rest are TorchScript's built-ins.
        return [
            op
            for op in overloads
            if private.has_kernel(op.name())
            and not any(argument.is_out for argument in private.schema(op).arguments)
        ]
    return [key]


def read_table(
    table: Mapping[Any, Callable[..., Any] | Handler],
) -> tuple[dict[str, Handler], list[str]]:
    """The handlers by op, and the signatures of those ops."""
    handlers, signatures = {}, []
    for key, function in table.items():
        for op in _overloads(key):
            schema = private.schema(op) if isinstance(op, private.OpOverload) else None
            handlers[target_name(op)] = _handler(function, schema)
            signatures += [str(schema)] if schema else []
    return handlers, signatures
