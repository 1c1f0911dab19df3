"""Runs a model with ATen nodes: those by calling torch, the stretches between in ONNX Runtime."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterator, MutableMapping, Sequence
from typing import Any

import onnx
import torch

from opweave._runtime.sessions import open_session, run_session
from opweave._runtime.tensors import at_boundary, from_numpy
from opweave._torch import private
from opweave._torch.dtypes import onnx_code, torch_dtype
from opweave._torch.private import pytree

FALLBACK_DOMAIN = "org.pytorch.aten"
Scope = MutableMapping[str, Any]


def _subgraphs(node: onnx.NodeProto) -> dict[str, onnx.GraphProto]:
    return {attribute.name: attribute.g for attribute in node.attribute if attribute.HasField("g")}


def _nested(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in _subgraphs(node).values():
            yield from _nested(graph.node)


def _needs_torch(node: onnx.NodeProto) -> bool:
    return any(each.domain == FALLBACK_DOMAIN for each in _nested([node]))


def _argument(kind: Any, value: Any) -> Any:
    """The value of a node's input, as an op whose signature has this type takes it."""
    if value is None:
        return None
    if kind.kind() == "OptionalType":
        return _argument(kind.getElementType(), value)
    if kind.kind() == "TensorType" or isinstance(value, list):
        return value
    plain = value.tolist()
    return getattr(torch, plain) if str(kind) in ("ScalarType", "Layout", "MemoryFormat") else plain


def _call_torch(node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
    named = {attribute.name: attribute.s.decode() for attribute in node.attribute}
    namespace, _, name = named["operator"].rpartition("::")
    packet = getattr(getattr(torch.ops, namespace or "aten"), name)
    op = getattr(packet, named.get("overload_name") or "default")
    given = itertools.zip_longest(private.schema(op).arguments, inputs)
    kwargs = {formal.name: _argument(formal.real_type, value) for formal, value in given}
    written = [formal.name for formal in private.schema(op).arguments if formal.is_write]
    kwargs |= {
        name: pytree.tree_map_only(torch.Tensor, torch.clone, kwargs[name]) for name in written
    }
    new_values = pytree.tree_leaves([kwargs[name] for name in written])
    args = [
        kwargs.pop(formal.name) for formal in private.schema(op).arguments if not formal.kwarg_only
    ]
    with torch.no_grad():
        results = pytree.tree_leaves(op(*args, **kwargs))
    # The node gives the op's own results, then the new value of each written argument.
    results = [each for each in results if not any(each is new for new in new_values)]
    return [at_boundary(each) for each in results + new_values if each is not None]


def _describe(name: str, value: Any) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        code = onnx_code(value[0].dtype if value else torch.float32)
        return onnx.helper.make_tensor_sequence_value_info(name, code, None)
    code = onnx_code(value.dtype) if isinstance(value, torch.Tensor) else onnx.TensorProto.STRING
    return onnx.helper.make_tensor_value_info(name, code, [None] * value.ndim)


class FallbackRunner:
    def __init__(self, model: onnx.ModelProto, *, optimize: bool) -> None:
        self._optimize = optimize
        self._model = model
        self._constants = {
            tensor.name: from_numpy(onnx.numpy_helper.to_array(tensor))
            for tensor in model.graph.initializer
        }
        self._sessions: dict[bytes, Any] = {}

    def run(self, feed: dict[str, Any]) -> list[Any]:
        return self._run_graph(self._model.graph, {"": None, **self._constants, **feed}, [])

    def _run_graph(self, graph: onnx.GraphProto, outer: Scope, inputs: list[Any]) -> list[Any]:
        given = zip((value.name for value in graph.input), inputs, strict=False)
        scope = collections.ChainMap(dict(given), outer)
        for needs_torch, group in itertools.groupby(graph.node, _needs_torch):
            if not needs_torch:
                self._run_stretch(list(group), scope)
                continue
            for node in group:
                scope.update(zip(node.output, self._run_node(node, scope), strict=False))
        return [scope[value.name] for value in graph.output]

    def _run_node(self, node: onnx.NodeProto, scope: Scope) -> list[Any]:
        inputs, graphs = [scope[name] for name in node.input], _subgraphs(node)
        if node.domain == FALLBACK_DOMAIN:
            return _call_torch(node, inputs)
        if node.op_type == "If":
            return self._run_graph(graphs["then_branch" if inputs[0] else "else_branch"], scope, [])
        if node.op_type != "Loop":
            raise NotImplementedError(f"a fallback node within {node.op_type} cannot be run")
        limit, going, *carried = inputs
        going = torch.tensor(True) if going is None else going
        steps: list[list[Any]] = []
        while going and (limit is None or len(steps) < limit):
            given = [torch.tensor(len(steps)), going, *carried]
            going, *results = self._run_graph(graphs["body"], scope, given)
            steps.append(results[len(carried) :])
            carried = results[: len(carried)]
        scanned = graphs["body"].output[1 + len(carried) :]
        if steps:
            return carried + [torch.stack(column) for column in zip(*steps, strict=True)]
        dtypes = (torch_dtype(value.type.tensor_type.elem_type) for value in scanned)
        return carried + [torch.empty(0, dtype=dtype) for dtype in dtypes]

    def _run_stretch(self, nodes: list[onnx.NodeProto], scope: Scope) -> None:
        made = [name for node in nodes for name in node.output if name]
        used = {name for node in _nested(nodes) for name in node.input if name}
        feed = {name: scope[name] for name in sorted(used - set(made)) if name in scope}
        inputs = [_describe(name, value) for name, value in feed.items()]
        outputs = [onnx.ValueInfoProto(name=name) for name in made]
        model = onnx.helper.make_model(
            onnx.helper.make_graph(nodes, "stretch", inputs, outputs),
            opset_imports=self._model.opset_import,
            ir_version=self._model.ir_version,
            functions=self._model.functions,
        ).SerializeToString()
        if model not in self._sessions:
            self._sessions[model] = open_session(model, optimize=self._optimize)
        scope.update(zip(made, run_session(self._sessions[model], feed), strict=True))
