"""Reads `custom_translation_table`."""

from __future__ import annotations

import functools
import importlib.util
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch

from opweave import builder
from opweave._fx import target_name
from opweave._translations import Handler, call_by_schema


def _handler(function: Callable[..., Any], schema: torch.FunctionSchema | None) -> Handler:
    if isinstance(function, builder.Translation):
        signature = inspect.signature(function.function)
        return Handler(functools.partial(call_by_schema, function, signature, schema))
    if importlib.util.find_spec("onnxscript") is None:
        raise TypeError(
            f"custom_translation_table holds {function!r}, which is taken to be written in "
            "onnxscript; install that, or mark the function with @opweave.builder.translation"
        )
    from opweave._onnxscript import onnxscript_handler

    return onnxscript_handler(function, schema)


def _overloads(key: Any) -> list[Any]:
    if isinstance(key, torch.library.CustomOpDef):
        return [key._opoverload]
    if isinstance(key, torch._ops.OpOverloadPacket):
        overloads = (getattr(key, name) for name in key.overloads())
        # Forms that write are derived from the pure op; the rest are TorchScript's built-ins.
        return [
            op
            for op in overloads
            if torch._C._dispatch_has_kernel(op.name())
            and not any(argument.is_out for argument in op._schema.arguments)
        ]
    return [key]


def read_table(
    table: Mapping[Any, Callable[..., Any]],
) -> tuple[dict[str, Handler], list[str]]:
    """The handlers by op, and the signatures of those ops."""
    handlers, signatures = {}, []
    for key, function in table.items():
        for op in _overloads(key):
            schema = getattr(op, "_schema", None)
            handlers[target_name(op)] = _handler(function, schema)
            signatures += [str(schema)] if schema else []
    return handlers, signatures
