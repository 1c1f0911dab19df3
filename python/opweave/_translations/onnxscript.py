"""Runs translations written in onnxscript against the builder."""

from __future__ import annotations

import collections
import inspect
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import onnx
import torch
from onnxscript import evaluator, ir

from opweave._torch.dtypes import onnx_code
from opweave._torch.private import pytree
from opweave._translations.nodes import emit
from opweave._translations.plugin import Handler, call_by_schema
from opweave._translations.respelling import find_schema
from opweave._translations.values import (
    Kind,
    Value,
    constant,
    current,
    to_handle,
    wrap,
)
from opweave.errors import Declined

# The opset in which onnxscript spells Python's operators.
_OPERATOR_OPSET = 18
_VARIADIC = onnx.defs.OpSchema.FormalParameterOption.Variadic


def _node(op: str, *, reflected: bool = False) -> Callable[..., Any]:
    def apply(self: Value, *others: Any) -> Any:
        inputs = (*others, self) if reflected else (self, *others)
        return emit("", op, _OPERATOR_OPSET, inputs, {}, 1)[0]

    return apply


class ScriptValue(Value):
    """A value as onnxscript's functions know it, whose operators are ONNX's."""

    @property
    def dtype(self) -> Any:
        return ir.DataType(self._info.dtype)

    @property
    def shape(self) -> Any:
        sizes = self._sizes
        return sizes if sizes is None else ir.Shape([n if type(n) is int else None for n in sizes])

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def __mod__(self, other: Any) -> Any:
        fmod = int(self.dtype.is_floating_point())
        return emit("", "Mod", _OPERATOR_OPSET, (self, other), {"fmod": fmod}, 1)[0]

    __add__, __radd__ = _node("Add"), _node("Add", reflected=True)
    __sub__, __rsub__ = _node("Sub"), _node("Sub", reflected=True)
    __mul__, __rmul__ = _node("Mul"), _node("Mul", reflected=True)
    __truediv__, __rtruediv__ = _node("Div"), _node("Div", reflected=True)
    __pow__, __matmul__, __neg__ = _node("Pow"), _node("MatMul"), _node("Neg")


def _input(value: Any) -> Any:
    """Numbers and lists of ints take their type in the core; other lists are float32."""
    if isinstance(value, list | tuple) and any(isinstance(item, float) for item in value):
        return constant(value, torch.float32)
    return value.numpy() if isinstance(value, ir.TensorProtocol | ir.Tensor) else value


def _attribute(value: Any) -> Any:
    return value.numpy() if isinstance(value, ir.TensorProtocol) else value


def _length(vector: Any) -> int:
    return int(vector.shape[0] if isinstance(vector, Value) else len(vector))


def _output_count(op: Any, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> int:
    schema = op.op_schema
    if schema is None:
        return 1
    if schema.name == "BatchNormalization" and not attributes.get("training_mode"):
        return 1
    if schema.outputs[-1].option != _VARIADIC:
        return len(schema.outputs)
    split = inputs[1] if len(inputs) > 1 else attributes.get("split")
    if schema.name == "Split" and (attributes.get("num_outputs") or split is not None):
        return int(attributes.get("num_outputs") or _length(split))
    raise Declined(f"the outputs of {schema.name} can be counted only in an @onnxscript.script")


class _Inliner:
    """Emits the body of a scripted function, with its If and Loop nodes."""

    def __init__(self, function: Any, attributes: Mapping[str, Any]) -> None:
        self._proto: onnx.FunctionProto = function.to_function_proto()
        self._callees = function.function_ir.get_called_functions()
        self._versions = {each.domain: each.version for each in self._proto.opset_import}
        defaults = {a.name: onnx.helper.get_attribute_value(a) for a in self._proto.attribute_proto}
        self._attributes = defaults | {k: v for k, v in attributes.items() if v is not None}

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        values = dict.fromkeys(["", *self._proto.input])
        values.update(zip(self._proto.input, inputs, strict=False))
        self._run_nodes(self._proto.node, values)
        return [values[name] for name in self._proto.output]

    def _run_nodes(self, nodes: Any, values: MutableMapping[str, Any]) -> None:
        for node in nodes:
            inputs = [values[name] for name in node.input]
            attributes = {a.name: self._read(a, node, inputs, values) for a in node.attribute}
            callee = self._callees.get(node.op_type)
            if callee is not None and callee.opset.domain == node.domain:
                outputs = _Inliner(callee, attributes).run(inputs)
            else:
                version = self._versions.get(node.domain)
                count = len(node.output)
                outputs = emit(node.domain, node.op_type, version, inputs, attributes, count)
            values.update((k, v) for k, v in zip(node.output, outputs, strict=False) if k)

    def _read(
        self,
        attribute: onnx.AttributeProto,
        node: onnx.NodeProto,
        inputs: Sequence[Any],
        values: MutableMapping[str, Any],
    ) -> Any:
        if attribute.ref_attr_name:
            return self._attributes.get(attribute.ref_attr_name)
        if not attribute.HasField("g"):
            return onnx.helper.get_attribute_value(attribute)
        if node.op_type not in ("If", "Loop"):
            raise Declined(f"the body of {node.op_type} is not supported in a translation")
        call, graph = current().call, attribute.g
        carried = [x if isinstance(x, Value) else constant(x) for x in inputs[2:]]
        types: list[Any] = [(Kind.TENSOR, onnx_code(t), []) for t in (torch.int64, torch.bool)]
        types += [(max(x._info.kind, Kind.TENSOR), x._info.dtype, None) for x in carried]
        inner = collections.ChainMap[str, Any]({}, values)
        call.begin_subgraph()
        try:
            for given, (kind, dtype, shape) in zip(graph.input, types, strict=False):
                handle = call.subgraph_input(kind, dtype, to_handle(shape))
                inner[given.name] = wrap(handle)
            self._run_nodes(graph.node, inner)
            outputs = to_handle([inner[output.name] for output in graph.output])
        except BaseException:
            call.abandon_subgraph()
            raise
        return wrap(call.end_subgraph(outputs))


def _one_or_tuple(outputs: list[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


class _Evaluator:
    def eval_op(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        inputs = [_input(value) for value in args]
        attributes = {name: _attribute(value) for name, value in kwargs.items()}
        domain, version = op.opset.domain, op.opset.version
        schema = None if domain else find_schema(op.name, version)
        if op.name == "CastLike" and schema and isinstance(inputs[0], int | float):
            # Through float32, as a plain input would go, a double would lose digits.
            return constant(inputs[0], Value.dtype.fget(inputs[1]))  # type: ignore[attr-defined]
        count = _output_count(op, inputs, attributes)
        return _one_or_tuple(emit(domain, op.name, version, inputs, attributes, count))

    def eval_function(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        bound = inspect.signature(function.function).bind(*args, **kwargs)
        bound.apply_defaults()
        given = dict(bound.arguments)
        inputs = [_input(given.pop(each.name)) for each in function.op_signature.inputs]
        return _one_or_tuple(_Inliner(function, given).run(inputs))


def onnxscript_handler(
    function: Callable[..., Any], schema: torch.FunctionSchema | None
) -> Handler:
    signature = inspect.signature(
        getattr(function, "function", getattr(function, "func", function))
    )

    def run(values: list[Any]) -> Any:
        values = pytree.tree_map_only(torch.dtype, lambda d: ir.DataType(onnx_code(d)), values)
        with evaluator.default_as(_Evaluator()):
            return call_by_schema(function, signature, schema, values)

    return Handler(run, ScriptValue)
