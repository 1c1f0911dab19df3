"""Spells a node for the opset of the core's graph, with ONNX's own version converter."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import onnx.version_converter

from opweave._translations.values import Value, constant, invoke

_CORE_OPSET = 26
# The converter takes this for the Resize of opset 11, which samples at other points.
_MISCONVERTED = ("Resize", 10)


@functools.cache
def find_schema(op: str, opset: int) -> onnx.defs.OpSchema | None:
    try:
        schema = onnx.defs.get_schema(op, opset)
    except onnx.defs.SchemaError:
        return None
    return None if schema.deprecated else schema


def _is_plain(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return bool(items) and all(isinstance(item, int | float | str | bytes) for item in items)


def _describe(name: str, value: Any) -> onnx.ValueInfoProto:
    if not isinstance(value, Value):
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.UNDEFINED, None)
    sizes = value._sizes
    return onnx.helper.make_tensor_value_info(
        name, value._info.dtype, sizes and [None] * len(sizes)
    )


@functools.lru_cache(1024)
def _converted(model: bytes) -> onnx.GraphProto | None:
    try:
        return onnx.version_converter.convert_version(
            onnx.load_from_string(model), _CORE_OPSET
        ).graph
    except (RuntimeError, onnx.version_converter.ConvertError, onnx.shape_inference.InferenceError):
        return None


@dataclasses.dataclass(frozen=True)
class Respelled:
    """`kept` has the attributes that the converter did not see, such as subgraphs."""

    op: str
    graph: onnx.GraphProto
    inputs: Mapping[str, Any]
    kept: Mapping[str, Any]

    @property
    def ops(self) -> list[str]:
        return [node.op_type for node in self.graph.node if node.op_type != "Constant"]

    def emit(self) -> list[Any]:
        values = {"": None, **self.inputs}
        values.update((tensor.name, _input(tensor)) for tensor in self.graph.initializer)
        for node in self.graph.node:
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            if node.op_type == "Constant":
                (value,) = attributes.values()
                values[node.output[0]] = _input(value)
                continue
            attributes.update(self.kept if node.op_type == self.op else {})
            inputs = [values[name] for name in node.input]
            outputs = invoke(f"onnx::{node.op_type}", inputs, attributes, len(node.output))
            values.update(zip(node.output, outputs, strict=True))
        return [values[output.name] for output in self.graph.output]


def _input(value: Any) -> Any:
    if not isinstance(value, onnx.TensorProto):
        return value
    array = onnx.numpy_helper.to_array(value)
    # An attribute is float32 whatever the node's dtype, which a number takes on.
    return array.item() if array.ndim == 0 and array.dtype.kind == "f" else constant(array)


def respelled(
    schema: onnx.defs.OpSchema, inputs: Sequence[Any], attributes: Mapping[str, Any], outputs: int
) -> Respelled | None:
    """None where no nodes of the core's opset are known to mean the same."""
    op, core = schema.name, find_schema(schema.name, _CORE_OPSET)
    if core is None or (op, schema.since_version) == _MISCONVERTED:
        return None
    names = ["" if value is None else f"input{i}" for i, value in enumerate(inputs)]
    given = {name: value for name, value in zip(names, inputs, strict=True) if name}
    plain = {name: value for name, value in attributes.items() if _is_plain(value)}
    node = onnx.helper.make_node(op, names, [f"output{i}" for i in range(outputs)], **plain)
    graph: Any = onnx.helper.make_graph(
        [node],
        "node",
        [_describe(name, value) for name, value in given.items()],
        [_describe(name, None) for name in node.output],
    )
    if core.since_version != schema.since_version:
        opset = onnx.helper.make_opsetid("", schema.since_version)
        graph = _converted(onnx.helper.make_model(graph, opset_imports=[opset]).SerializeToString())
    kept = {name: value for name, value in attributes.items() if name not in plain}
    return None if graph is None else Respelled(op, graph, given, kept)
