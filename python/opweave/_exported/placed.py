"""Nodes of an fx graph that say for themselves what they are in ONNX."""

from __future__ import annotations

import functools
from typing import Any

from torch import fx

from opweave._exported.autograd import CALLS
from opweave._torch import private
from opweave._torch.dtypes import torch_dtype
from opweave._translations.plugin import Handler

_NAMESPACES = ("onnx", "onnx_symbolic", "opweave")


def _arguments(node: fx.Node, operands: list[Any]) -> dict[str, Any]:
    """All of the node's arguments by name, with `operands` in the place of its input nodes."""
    given = dict(zip(node.all_input_nodes, operands, strict=True))
    args, kwargs = fx.map_arg((node.args, node.kwargs), given.__getitem__)
    formals = private.schema(node.target).arguments
    named = {formal.name: formal.default_value for formal in formals}
    return named | dict(zip(named, args, strict=False)) | dict(kwargs)


def _symbolic(node: fx.Node, operands: list[Any]) -> list[Any]:
    """torch.onnx.ops.symbolic and symbolic_multi_out."""
    from opweave._translations.nodes import emit

    given = _arguments(node, operands)
    pools = {"i": given["attr_ints"], "f": given["attr_floats"], "s": given["attr_strs"]}
    attributes = {}
    encoded = zip(given["attr_keys"], given["attr_types"], given["attr_pos"], strict=True)
    for name, kind, (start, end) in encoded:
        items = [int(x) if isinstance(x, bool) else x for x in pools[kind[0]][start:end]]
        attributes[name] = items if len(kind) > 1 else items[0]
    dtypes = given.get("onnx_dtypes") or [given["onnx_dtype"]]
    shapes = given.get("shapes") or [given["shape"]]
    outputs = emit(
        given["domain"],
        given["op_type"],
        given["version"],
        given["inputs"],
        attributes,
        len(dtypes),
    )
    stated = zip(outputs, dtypes, shapes, strict=True)
    return [output.with_type(torch_dtype(code), shape) for output, code, shape in stated]


def _standard(node: fx.Node, operands: list[Any]) -> list[Any]:
    """An op such as torch.ops.onnx.Attention.opset23, with ONNX's inputs and attributes."""
    from opweave._translations.nodes import emit

    given, schema = _arguments(node, operands), private.schema(node.target)
    inputs = [given[formal.name] for formal in schema.arguments if not formal.kwarg_only]
    attributes = {
        formal.name: given[formal.name]
        for formal in schema.arguments
        if formal.kwarg_only and given[formal.name] != formal.default_value
    }
    op, version = schema.name.removeprefix("onnx::"), int(schema.overload_name[len("opset") :])
    if len(schema.returns) == 1:
        return emit("", op, version, inputs, attributes, 1)
    # Asking for an optional output makes a runtime compute it, or demand other inputs.
    used = max((user.args[1] for user in node.users if user.users), default=0)  # type: ignore[type-var]
    outputs = emit("", op, version, inputs, attributes, used + 1)  # type: ignore[operator,arg-type]
    return outputs + [None] * (len(schema.returns) - len(outputs))


def _autograd_function(node: fx.Node) -> tuple[str, Handler]:
    from opweave._translations.symbolic import symbolic_handler

    call = CALLS[node.args[0]]  # type: ignore[index]

    def arrange(operands: list[Any]) -> Any:
        given = _arguments(node, operands)
        return call.arguments(given["tensors"], given["sizes"])

    return f"autograd::{call.function.__name__}", symbolic_handler(call.function.symbolic, arrange)


def placed_translation(node: fx.Node) -> tuple[str, Handler] | None:
    """A name for the op, and what translates it from the values of `node.all_input_nodes`."""
    target = node.target
    if not isinstance(target, private.OpOverload) or target.namespace not in _NAMESPACES:
        return None
    if target.namespace == "opweave":
        return _autograd_function(node)
    if target.namespace == "onnx":
        name = private.schema(target).name.removeprefix("onnx::")
        return f"onnx_ops::{name}", Handler(functools.partial(_standard, node))
    return "onnx_ops::symbolic", Handler(functools.partial(_symbolic, node))
