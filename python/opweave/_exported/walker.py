"""Walks an ExportedProgram into the core's graph."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import fx
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind

from opweave import _core
from opweave._core import InputRole, Kind, OutputRole
from opweave._exported.decomposition import decompose
from opweave._exported.guards import guards
from opweave._exported.placed import placed_translation
from opweave._exported.sizes import SizeReader
from opweave._frontend.captured import Walk
from opweave._frontend.names import output_names
from opweave._torch import private
from opweave._torch.dtypes import element_type
from opweave._torch.ops import literal, signatures, target_name
from opweave.errors import UsageError

if TYPE_CHECKING:
    from opweave._core import Argument

_WEIGHT_ROLES = {
    InputKind.PARAMETER: InputRole.parameter,
    InputKind.BUFFER: InputRole.buffer,
    InputKind.CONSTANT_TENSOR: InputRole.constant,
}
_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge)
_MUTATIONS = (
    OutputKind.BUFFER_MUTATION,
    OutputKind.PARAMETER_MUTATION,
    OutputKind.USER_INPUT_MUTATION,
)


def _module_stack(node: fx.Node) -> str:
    frames = node.meta.get("nn_module_stack") or {}
    return ";".join([f"{key},{path},{kind}" for key, (path, kind) in frames.items()])


def _check_unchanged(name: str, tensor: torch.Tensor, recorded: Any) -> None:
    if not isinstance(recorded, torch.Tensor):
        return
    same_sizes = all(
        a == b for a, b in zip(recorded.shape, tensor.shape, strict=False) if type(a) is int
    )
    if (tensor.dtype, tensor.ndim) != (recorded.dtype, recorded.ndim) or not same_sizes:
        raise UsageError(
            f"'{name}' was captured as {recorded.dtype} {list(recorded.shape)}, and has since "
            f"become {tensor.dtype} {list(tensor.shape)}\n  help: export the model again"
        )


class FxWalker:
    def __init__(self, exported: torch.export.ExportedProgram, walk: Walk) -> None:
        self._exported = exported
        self._walk = walk
        self._program = walk.program
        self._sizes = SizeReader(walk.program.sizes, exported)
        self._values: dict[fx.Node, Argument] = {}
        outputs = exported.graph_signature.output_specs
        self._assigned = {spec.target for spec in outputs if spec.kind in _MUTATIONS}
        self._ops: dict[Any, None] = {}

    def run(self) -> None:
        graph, signature = self._exported.graph, self._exported.graph_signature
        for node, spec in zip(
            graph.find_nodes(op="placeholder"), signature.input_specs, strict=True
        ):
            self._add_input(node, spec)
        outputs = self._add_nodes(self._exported.graph_module, self._program.graph, "", None)
        names = iter(output_names(self._exported.call_spec.out_spec))
        for output, described in zip(outputs, signature.output_specs, strict=True):
            if described.kind is OutputKind.USER_OUTPUT:
                self._program.add_output(output, OutputRole.user, next(names))
            elif described.kind in _MUTATIONS:
                self._walk.add_new_state(output, described.target or "")
            else:
                self._program.add_output(output, OutputRole.unused, "")
        self._add_module_calls()
        self._program.guards = guards(self._exported)
        self._program.signatures = signatures(self._ops)

    def _add_input(self, node: fx.Node, spec: Any) -> None:
        if isinstance(spec.arg, ConstantArgument):
            self._values[node] = literal(spec.arg.value)
            self._program.add_input(self._values[node], InputRole.unused, node.name)
            return
        variable = self._values[node] = self._define(node.name, node.meta.get("val"))
        if spec.kind is InputKind.USER_INPUT:
            self._program.add_input(variable, InputRole.user, node.name)
        elif spec.kind in _WEIGHT_ROLES and (node.users or spec.target in self._assigned):
            stored = self._exported.state_dict
            tensor = (stored if spec.target in stored else self._exported.constants)[spec.target]
            _check_unchanged(spec.target, tensor, node.meta.get("val"))
            self._walk.add_weight(variable, spec.target, tensor, _WEIGHT_ROLES[spec.kind])
        else:
            self._program.add_input(variable, InputRole.unused, spec.target or node.name)

    def _add_module_calls(self) -> None:
        calls = [call for call in self._exported.module_call_graph if call.fqn and call.signature]
        by_name = {node.name: value for node, value in self._values.items() if calls}
        by_name |= {n.name: self._values.get(n) for n in self._exported.graph.nodes if calls}

        def find(items: Sequence[Any]) -> list[Argument]:
            return [
                literal(item.value)
                if isinstance(item, ConstantArgument)
                else by_name.get(item.name)
                for item in items
            ]

        for call in calls:
            assert call.signature is not None
            inputs, outputs = find(call.signature.inputs), find(call.signature.outputs)
            self._program.add_module_call(call.fqn, inputs, outputs)

    def _define(self, name: str, value: Any) -> Argument:
        """Variables for what PyTorch recorded as `value`."""
        program, read = self._program, self._sizes.read
        if isinstance(value, torch.Tensor):
            strided = value.layout == torch.strided
            return program.add_tensor(
                name,
                element_type(value.dtype),
                [read(size) for size in value.shape],
                [read(stride) for stride in value.stride()] if strided else [],
                read(value.storage_offset()) if strided else 0,
                value.device.type,
            )
        if isinstance(value, bool | torch.SymBool):
            return program.add_variable(name, Kind.boolean)
        if isinstance(value, int | torch.SymInt):
            return program.add_variable(name, Kind.integer, read(value))
        if isinstance(value, float | torch.SymFloat):
            return program.add_variable(name, Kind.floating)
        if isinstance(value, list | tuple):
            return [self._define(f"{name}_{index}", item) for index, item in enumerate(value)]
        return None

    def _define_results(self, node: fx.Node, name: str) -> Argument:
        if "val" not in node.meta and node.users:
            return self._program.add_variable(name, Kind.unknown)
        return self._define(name, node.meta.get("val"))

    def _argument(self, given: Any) -> Argument:
        if isinstance(given, fx.Node):
            return self._values[given]
        if isinstance(given, list | tuple):
            return [self._argument(item) for item in given]
        if isinstance(given, private.OpOverload):
            self._ops[given] = None
        return literal(given)

    def _add_nodes(
        self, module: fx.GraphModule, graph: _core.Graph, prefix: str, origin: fx.Node | None
    ) -> list[Argument]:
        """Returns the outputs. The nodes of a decomposition take their source from `origin`."""
        for node in module.graph.nodes:
            if node.op == "get_attr":
                self._values[node] = self._attribute(module, node, prefix + node.name)
            elif node.target is operator.getitem and isinstance(self._values[node.args[0]], list):
                self._values[node] = self._values[node.args[0]][node.args[1]]  # type: ignore[index]
            elif node.op == "call_function":
                self._add_call(node, graph, prefix + node.name, origin or node)
        (returned,) = module.graph.output_node().args
        outputs = self._argument(returned)
        return outputs if isinstance(outputs, list) else [outputs]

    def _attribute(self, module: fx.GraphModule, node: fx.Node, name: str) -> Argument:
        value = operator.attrgetter(str(node.target))(module)
        if isinstance(value, torch.Tensor):
            variable = self._define(name, value)
            self._walk.add_weight(variable, name, value, InputRole.constant)
            return variable
        if not isinstance(value, fx.GraphModule):
            return None
        graph = _core.Graph()
        for given in value.graph.find_nodes(op="placeholder"):
            self._values[given] = self._define_results(given, f"{name}.{given.name}")
            graph.add_input(self._values[given])
        for output in self._add_nodes(value, graph, f"{name}.", None):
            graph.add_output(output)
        return graph

    def _add_call(self, node: fx.Node, graph: _core.Graph, name: str, origin: fx.Node) -> None:
        if name in self._walk.decomposed and self._add_decomposition(node, graph, name, origin):
            return
        target, defined = node.target, self._define_results(node, name)
        self._values[node] = defined
        results: list[Argument] = [] if defined is None else [defined]
        results = defined if isinstance(defined, list) else results
        placed = placed_translation(node)
        if placed is not None:
            operands = [self._values[operand] for operand in node.all_input_nodes]
            op, arguments = self._walk.translations.place(*placed, operands)
            keywords = ["", ""]
        else:
            op = target_name(target)
            arguments = [self._argument(given) for given in (*node.args, *node.kwargs.values())]
            if target in _COMPARISONS:
                # PyTorch bounds a size that depends on data by a product that no int64 holds.
                arguments = [float(x) if type(x) is int and abs(x) >> 63 else x for x in arguments]
            keywords = [""] * len(node.args) + list(node.kwargs)
            if isinstance(target, private.OpOverload):
                self._ops[target] = None
                if isinstance(defined, list) and len(private.schema(target).returns) == 1:
                    results = [defined]
        trace = origin.meta.get("stack_trace") or ""
        graph.add_node(op, arguments, keywords, results, name, trace, _module_stack(origin))

    def _add_decomposition(
        self, node: fx.Node, graph: _core.Graph, name: str, origin: fx.Node
    ) -> bool:
        pieces = decompose(node)
        if pieces is None:
            self._walk.decomposed.remove(name)
            return False
        parameters = pieces.graph.find_nodes(op="placeholder")
        for parameter, operand in zip(parameters, node.all_input_nodes, strict=True):
            self._values[parameter] = self._values[operand]
        outputs = self._add_nodes(pieces, graph, f"{name}/", origin)
        self._values[node] = outputs if isinstance(node.meta["val"], list | tuple) else outputs[0]
        return True
