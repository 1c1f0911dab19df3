"""Emits ONNX nodes that their author spelled for some opset other than 26."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch

from opweave._translations.values import (
    Value,
    constant,
    current,
    invoke,
)
from opweave.errors import Declined

_NEWEST_OPSET = 26
# Below these versions, the op meant something that no change of its arguments expresses.
_OLDEST_LIKE_NEWEST = {"GroupNormalization": 21, "Resize": 11, "Scan": 9, "Tile": 6}
# Attributes that became inputs under another name.
_RENAMED = {("Pad", "value"): "constant_value", ("TopK", "k"): "K"}
_GRID_MODES = {"bilinear": "linear", "bicubic": "cubic"}


@functools.cache
def find_schema(op: str, opset: int) -> onnx.defs.OpSchema | None:
    try:
        schema = onnx.defs.get_schema(op, opset)
    except onnx.defs.SchemaError:
        return None
    return None if schema.deprecated else schema


def _default(schema: onnx.defs.OpSchema, name: str) -> Any:
    attribute = schema.attributes.get(name)
    if attribute is None or not attribute.default_value.type:
        return None
    return onnx.helper.get_attribute_value(attribute.default_value)


def _restate(op: str, version: int, attributes: dict[str, Any], outputs: int, inputs: Any) -> None:
    """Say what an older version meant without saying it."""
    if op == "Split" and version < 18 and "split" not in attributes and len(inputs) < 2:
        attributes["num_outputs"] = outputs
    elif op == "RoiAlign" and version < 16:
        attributes["coordinate_transformation_mode"] = "output_half_pixel"
    elif op == "GridSample" and version < 20:
        mode = attributes["mode"]
        mode = mode.decode() if isinstance(mode, bytes) else mode
        attributes["mode"] = _GRID_MODES.get(mode, mode)


def _in_newest_spelling(
    old: onnx.defs.OpSchema, inputs: list[Any], given: Mapping[str, Any], outputs: int
) -> tuple[list[Any], dict[str, Any]] | None:
    op, version = old.name, old.since_version
    new = find_schema(op, _NEWEST_OPSET)
    if new is None or version < _OLDEST_LIKE_NEWEST.get(op, 0):
        return None
    if op == "BatchNormalization" and version < 14 and outputs > 1:
        return None
    inputs, attributes = list(inputs), dict(given)
    for name in old.attributes.keys() - attributes.keys():
        default = _default(old, name)
        # The default bounds of Clip were those of float32, whatever the dtype.
        if default not in (None, _default(new, name)) and op != "Clip":
            attributes[name] = default
    if op in ("Softmax", "LogSoftmax", "Hardmax") and version < 13:
        sizes = inputs[0]._sizes
        if attributes["axis"] not in (-1, sizes and len(sizes) - 1):
            return None
    _restate(op, version, attributes, outputs, inputs)
    positions = {formal.name: position for position, formal in enumerate(new.inputs)}
    for name in sorted(attributes.keys() - new.attributes.keys()):
        position = positions.get(_RENAMED.get((op, name), name))
        if position is None:
            return None
        inputs += [None] * (position + 1 - len(inputs))
        value = attributes.pop(name)
        inputs[position] = [value] if op == "TopK" else value
    return inputs, attributes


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
    attributes = {name: _typed(schema, name, value) for name, value in attributes.items()}
    newest = _in_newest_spelling(schema, inputs, attributes, outputs)
    if newest is not None:
        return list(invoke(f"onnx::{op}", *newest, outputs))
    written = find_schema(op, current().call.opset)
    if written is None or written.since_version != schema.since_version:
        raise Declined(
            f"this {op} is spelled for opset {version}, and cannot be rewritten for "
            f"opset {current().call.opset}; export at opset {version}"
        )
    return list(invoke(f"onnx::{op}", inputs, attributes, outputs, exact=True))
