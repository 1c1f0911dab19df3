"""Emits ONNX nodes that their author spelled for any opset."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import onnx
import torch

from opweave._translations.respelling import find_schema, respelled
from opweave._translations.values import (
    Value,
    constant,
    current,
    invoke,
)
from opweave.errors import Declined


def _as_tensor(value: Any) -> Any:
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return value


def _constant(attributes: Mapping[str, Any]) -> Value:
    ((name, value),) = attributes.items()
    if name.startswith(("value_int", "value_float")):
        return constant(value, torch.int64 if "int" in name else torch.float32)
    if name != "value":
        raise Declined(f"a Constant with '{name}' is not supported")
    return value if isinstance(value, Value) else constant(value)


def _typed(schema: onnx.defs.OpSchema, name: str, value: Any) -> Any:
    """ONNX tells 1 from 1.0 in an attribute, where Python's authors do not."""
    kinds = onnx.defs.OpSchema.AttrType
    kind = schema.attributes[name].type if name in schema.attributes else None
    if isinstance(value, Value):
        return value
    if kind in (kinds.INT, kinds.FLOAT) and not isinstance(value, torch.dtype):
        return int(value) if kind == kinds.INT else float(value)
    if kind in (kinds.INTS, kinds.FLOATS):
        convert = int if kind == kinds.INTS else float
        return [item if isinstance(item, Value) else convert(item) for item in value]
    return value


def _with_attributes(schema: onnx.defs.OpSchema, names: Collection[str]) -> onnx.defs.OpSchema:
    """A symbolic function names no opset, and may have been written for an older one."""
    older: onnx.defs.OpSchema | None = schema
    while older is not None and not older.attributes.keys() >= set(names):
        older = find_schema(older.name, older.since_version - 1)
    return older or schema


def emit(
    domain: str,
    op: str,
    version: int | None,
    inputs: Sequence[Any],
    attributes: Mapping[str, Any],
    outputs: int,
) -> list[Any]:
    """Returns the outputs. `version` is the opset of `domain` that the node is spelled for."""
    inputs = list(inputs)
    while inputs and inputs[-1] is None:
        inputs.pop()
    attributes = {k: _as_tensor(v) for k, v in attributes.items() if v is not None}
    if domain not in ("", "onnx", "ai.onnx"):
        current().use_domain(domain, version)
        return list(invoke(f"{domain}::{op}", inputs, attributes, outputs, exact=True))
    if op == "Constant":
        return [_constant(attributes)]
    schema = find_schema(op, version or current().call.opset)
    if schema is None:
        raise Declined(f"ONNX has no op {op} at opset {version or current().call.opset}")
    if version is None:
        schema = _with_attributes(schema, attributes)
    attributes = {name: _typed(schema, name, value) for name, value in attributes.items()}
    written = find_schema(op, current().call.opset)
    is_written_so = written is not None and written.since_version == schema.since_version
    nodes = respelled(schema, inputs, attributes, outputs)
    if nodes is not None and not (is_written_so and len(nodes.ops) > 1):
        return nodes.emit()
    if not is_written_so:
        version = version or schema.since_version
        raise Declined(
            f"this {op} is spelled for opset {version}, and cannot be rewritten for "
            f"opset {current().call.opset}; export at opset {version}"
        )
    return list(invoke(f"onnx::{op}", inputs, attributes, outputs, exact=True))
