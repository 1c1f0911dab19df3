"""Walks a TorchScript graph into the core's graph. docs/torchscript.md lists the prim:: ops."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import torch
from torch.utils import _pytree as pytree

from opweave import _core
from opweave._autograd import not_inlined
from opweave._core import InputRole, Kind, OutputRole
from opweave._dtypes import element_type
from opweave._fx import literal
from opweave._script import builtins
from opweave._script.locations import ModuleStacks, stack_trace
from opweave._script.registered import registered_symbolic
from opweave._source import Walk
from opweave.errors import CaptureError, warn

if TYPE_CHECKING:
    from opweave._core import Argument

# Graphs and blocks have the same methods, but no common class.
Block: TypeAlias = Any

# Traced sizes are tensors. Kept as ints, their arithmetic stays symbolic.
_SIZE_ARITHMETIC = {
    "aten::add": "add",
    "aten::sub": "sub",
    "aten::mul": "mul",
    "aten::neg": "neg",
    "aten::floor_divide": "floordiv",
    "aten::remainder": "mod",
}
_TO_NUMBER = ("aten::Int", "aten::IntImplicit", "aten::ScalarImplicit")


@dataclasses.dataclass(frozen=True)
class ModuleValue:
    """A module of the model. It is known while walking, and never reaches the core."""

    module: Any
    path: str
    # It only wraps the model, so it adds nothing to the paths.
    holds_model: bool = False

    def child(self, module: Any, name: str) -> ModuleValue:
        return ModuleValue(module, "" if self.holds_model else f"{self.path}{name}.")


def variable_name(value: torch._C.Value) -> str:
    name = value.debugName()
    return f"{value.node().kind().partition('::')[2]}_{name}" if name.isdigit() else name


def _is_parameter(module: Any, name: str) -> bool:
    return bool(torch._C.ParameterDict(module).contains(name))  # type: ignore[attr-defined]


def _is_buffer(module: Any, name: str) -> bool:
    return bool(torch._C.BufferDict(module).contains(name))  # type: ignore[attr-defined]


def _calls_op(node: torch._C.Node) -> bool:
    """Whether it is a real op, which leaves the lists that it is given as they are."""
    return builtins.callee(node.kind(), node.schema()).schema is not None


def _only_unpacked(node: torch._C.Node) -> torch._C.Node | None:
    """The ListUnpack that is the one use of the node's result, if there is such."""
    uses = node.output().uses() if node.outputsSize() == 1 else []
    user = uses[0].user if len(uses) == 1 else None
    return user if user and user.kind() == "prim::ListUnpack" and user.outputsSize() > 1 else None


def _layout(kind: Any) -> tuple[list[int], list[int]] | None:
    sizes, strides = (kind.sizes(), kind.strides()) if kind.kind() == "TensorType" else ([], [])
    return (sizes, strides) if sizes and strides else None


class ScriptWalker:
    """`trusts` says whether a traced tensor's sizes and strides tell which ops make views of it."""

    def __init__(
        self,
        walk: Walk,
        classes: dict[str, str],
        *,
        inline_autograd: bool,
        trusts: Callable[[list[int], list[int]], bool],
    ) -> None:
        self._trusts = trusts
        self._walk = walk
        self._program = walk.program
        self._graph = walk.program.graph
        self._stacks = ModuleStacks(classes)
        self._inline_autograd = inline_autograd
        self._values: dict[torch._C.Value, Argument | ModuleValue] = {}
        self._sizes: dict[torch._C.Value, Argument] = {}
        self._attributes: dict[tuple[Any, str], Argument] = {}
        self._weights: dict[int, tuple[Argument, torch.Tensor]] = {}
        self._assigned_names: set[str] = set()
        self._assigned: dict[str, tuple[Argument, Any, str]] = {}
        self._signatures: dict[str, None] = {}
        self._origin: torch._C.Node | None = None
        self._prefix = ""

    # The model's boundary.

    def add_tensor(self, name: str, tensor: torch.Tensor, shape: Sequence[Any]) -> Argument:
        """`shape` is the tensor's, with the core's sizes for its dynamic axes."""
        strides: list[Any] = list(tensor.stride())
        if not all(isinstance(size, int) for size in shape):
            step: Any = 1
            for axis in reversed(tensor.dim_order()):
                strides[axis], step = step, self._program.sizes.multiply(step, shape[axis])
        return self._program.add_tensor(name, element_type(tensor.dtype), shape, strides, 0, "cpu")

    def add_weight(self, name: str, tensor: torch.Tensor, role: InputRole) -> Argument:
        if id(tensor) not in self._weights:
            data = self._walk.weights.data(name, tensor, role)
            variable = self.add_tensor(name, tensor, tensor.shape)
            self._program.add_input(variable, role, name, data)
            self._weights[id(tensor)] = variable, tensor
        return self._weights[id(tensor)][0]

    def lift(self, name: str, value: Any, kind: Any = None) -> Argument:
        """A Python value, which may hold variables, as the core sees it. `kind` is its JIT type."""
        if isinstance(value, _core.Variable):
            return value
        if isinstance(value, torch.Tensor):
            return self.add_weight(name, value, InputRole.constant)
        if isinstance(value, enum.Enum):
            return self.lift(name, value.value)
        if isinstance(value, dict):
            pairs = [self.lift(f"{name}.{k}", each) for k, v in value.items() for each in (k, v)]
            return self.emit("prim::DictConstruct", pairs, name)
        if isinstance(value, list | tuple):
            items = [self.lift(f"{name}.{index}", item) for index, item in enumerate(value)]
            kind = kind.getElementType() if kind and kind.kind() == "OptionalType" else kind
            is_list = kind.kind() == "ListType" if kind else isinstance(value, list)
            return self.emit(f"prim::{'List' if is_list else 'Tuple'}Construct", items, name)
        if isinstance(value, torch.ScriptObject | torch.ScriptModule):
            raise CaptureError(
                f"'{name}' is a TorchScript object, such as the packed weights of a quantised "
                "layer, whose contents cannot be read\n"
                "  help: export the float model, or quantise with torchao's pt2e and dynamo=True"
            )
        return literal(value)

    def emit(self, op: str, arguments: list[Argument], name: str) -> Argument:
        result = self._program.add_variable(name, Kind.unknown)
        self._add_node(op, arguments, None, [result], name)
        return result

    def run(self, graph: Block, inputs: Sequence[Argument | ModuleValue]) -> list[Argument]:
        """Returns the outputs."""
        if any(isinstance(each, ModuleValue) for each in inputs):
            self._assigned_names = {n.s("name") for n in graph.findAllNodes("prim::SetAttr")}
        self._values.update(zip(graph.inputs(), inputs, strict=True))
        self._add_nodes(graph)
        self._origin = next(graph.outputs()).node()
        self._program.signatures = list(self._signatures)
        return self._arguments(graph.outputs())

    def add_new_state(self) -> None:
        """Outputs for the buffers that the model assigns to."""
        for path, (cell, module, name) in self._assigned.items():
            if _is_buffer(module, name):
                value = self.emit("prim::__getitem__", [cell, 0], path)
                self._program.add_output(value, OutputRole.new_state, path)
            else:
                warn(f"the model assigns to its attribute '{path}', which is not kept between runs")

    # Nodes.

    def _arguments(self, values: Any) -> list[Argument]:
        arguments = [self._values[value] for value in values]
        if any(isinstance(each, ModuleValue) for each in arguments):
            raise self._refusal("a module is used as a value, or is chosen at run time")
        return arguments  # type: ignore[return-value]

    def _refusal(self, problem: str) -> CaptureError:
        trace = stack_trace(self._origin.sourceRange()) if self._origin else ""
        return CaptureError(f"{problem} ({_core.source_location(trace)}), which has no ONNX form")

    def _name(self, value: torch._C.Value) -> str:
        return self._prefix + variable_name(value)

    def _define(self, value: torch._C.Value, *, typed: bool = False) -> Argument:
        """`typed` passes on the dtype and rank that a trace saw, for ops that nothing infers."""
        name, kind = self._name(value), cast(Any, value.type())
        variable: Argument
        if typed and kind.kind() == "TensorType" and kind.dim() is not None:
            sizes = self._program.sizes
            shape = [
                sizes.symbol(f"{name}_{axis}", False, 0, None, None) for axis in range(kind.dim())
            ]
            variable = self._program.add_tensor(name, element_type(kind.dtype()), shape, [], 0, "")
        elif (layout := _layout(kind)) and self._trusts(*layout):
            # A trace does not say where in its storage a view starts.
            unknown = self._program.sizes.symbol("offset", False, 0, None, None)
            offset = unknown if "Tensor(" in value.node().schema() else 0
            variable = self._program.add_example(name, *layout, offset)
        else:
            variable = self._program.add_variable(name, Kind.unknown)
        self._values[value] = variable
        return variable

    def _add_node(
        self,
        op: str,
        arguments: list[Argument],
        keywords: list[str] | None,
        results: list[Argument],
        name: str,
    ) -> None:
        origin = self._origin
        trace = stack_trace(origin.sourceRange()) if origin else ""
        modules = self._stacks.of(origin) if origin else ""
        keywords = keywords or [""] * len(arguments)
        self._graph.add_node(op, arguments, keywords, results, name, trace, modules)

    def _add_call(
        self,
        node: torch._C.Node,
        op: str,
        arguments: list[Argument],
        keywords: list[str] | None = None,
        *,
        typed: bool = False,
    ) -> None:
        outputs = list(node.outputs())
        results = [self._define(value, typed=typed) for value in outputs]
        self._origin = node
        self._add_node(op, arguments, keywords, results, self._name(outputs[0]) if outputs else "")

    def _add_nodes(self, block: Block) -> None:
        for node in block.nodes():
            self._origin, kind = node, node.kind()
            special = _SPECIAL.get(kind)
            if special is not None:
                special(self, node)
            elif kind in builtins.CASTS:
                self._add_cast(node)
            elif kind in builtins.FACTS:
                self._values[node.output()] = builtins.FACTS[kind]
            elif kind not in builtins.IGNORED and not self._add_size_arithmetic(node, kind):
                self._add_op(node, kind)

    def _add_op(self, node: torch._C.Node, kind: str) -> None:
        callee, arguments = builtins.callee(kind, node.schema()), self._arguments(node.inputs())
        symbolic = registered_symbolic(kind)
        if symbolic is not None and callee.schema is not None:
            self._walk.translations.add(callee.op, symbolic)
        if callee.schema is not None:
            self._signatures[node.schema()] = None
        typed = symbolic is not None or not kind.startswith(("aten::", "prim::"))
        unpack = _only_unpacked(node) if callee.schema is not None else None
        if unpack is None:
            self._add_call(node, callee.op, arguments, callee.keywords, typed=typed)
            for output in node.outputs() if not callee.op.startswith("prim::") else ():
                if isinstance(output.type(), torch.ListType):
                    given = [*self._arguments([output]), *arguments[:1]]
                    self._values[output] = self.emit("prim::list", given, self._name(output))
            return
        # How many pieces there are is known here, even where sizes do not tell.
        pieces = self._values[node.output()] = [
            self._define(v, typed=typed) for v in unpack.outputs()
        ]
        self._add_node(callee.op, arguments, callee.keywords, [pieces], self._name(node.output()))

    def _add_size_arithmetic(self, node: torch._C.Node, kind: str) -> bool:
        if kind in _TO_NUMBER and node.input() in self._sizes:
            self._values[node.output()] = self._sizes[node.input()]
            return True
        if kind not in _SIZE_ARITHMETIC or not any(each in self._sizes for each in node.inputs()):
            return False
        operands = [self._sizes.get(each, self._values[each]) for each in node.inputs()]
        known = [each in self._sizes for each in node.inputs()]
        if not all(size or type(x) is int for size, x in zip(known, operands, strict=True)):
            return False
        if operands[2:] not in ([], [1]):  # alpha
            return False
        name = self._name(node.output())
        size = self.emit(f"operator::{_SIZE_ARITHMETIC[kind]}", operands[:2], f"{name}_size")  # type: ignore[arg-type]
        self._add_size(node, size)
        return True

    def _add_size(self, node: torch._C.Node, size: Argument) -> None:
        self._add_call(node, "prim::NumToTensor", [size])
        if not any(use.user.kind().endswith("_") for use in node.output().uses()):  # in place
            self._sizes[node.output()] = size

    def _add_num_to_tensor(self, node: torch._C.Node) -> None:
        if isinstance(node.input().type(), torch.IntType):
            self._add_size(node, *self._arguments(node.inputs()))
        else:
            self._add_call(node, "prim::NumToTensor", self._arguments(node.inputs()))

    def _add_constant(self, node: torch._C.Node) -> None:
        value = node.output()
        known = None if value.type().kind() == "FunctionType" else value.toIValue()
        # By this name the core knows a literal, which is made anew on each call, from state.
        name = (
            f"lifted_tensor_{len(self._weights)}" if torch.is_tensor(known) else self._name(value)
        )
        self._values[value] = self.lift(name, known, value.type())

    def _add_list(self, node: torch._C.Node) -> None:
        items = self._arguments(node.inputs())
        if all(_calls_op(use.user) for use in node.output().uses()):
            self._values[node.output()] = items
        else:
            self._add_call(node, "prim::ListConstruct", items)

    def _add_object(self, node: torch._C.Node) -> None:
        self._add_call(node, "prim::DictConstruct", [])

    def _add_to_list(self, node: torch._C.Node) -> None:
        self._add_call(node, "prim::tolist", self._arguments([node.inputsAt(0)]))

    def _add_squeeze(self, node: torch._C.Node) -> None:
        tensor, *dims = self._arguments(node.inputs())
        sizes = cast(Any, node.inputsAt(0).type()).sizes() or []
        asked = pytree.tree_leaves(dims) if dims else range(len(sizes))
        known = sizes and all(type(dim) is int for dim in asked)
        removed = sorted({dim % len(sizes) for dim in asked if sizes[dim] == 1}) if known else []
        if removed:
            self._add_call(node, node.kind().replace("aten", "prim"), [tensor, list(removed)])
            return
        given = node.inputsAt(0)
        if not sizes:
            checked = [tensor, dims[0] if dims else None]
            self._values[given] = self.emit("prim::squeezable", checked, self._name(given))
        self._add_op(node, node.kind())
        self._values[given] = tensor

    def _add_context(self, node: torch._C.Node) -> None:
        manager = str(node.input().type())
        if ".autograd.grad_mode." not in manager:
            raise self._refusal(f"a with statement uses {manager.rpartition('.')[2]}")
        self._values[node.output()] = None

    def _add_cast(self, node: torch._C.Node) -> None:
        value = self._values[node.inputsAt(0)]
        if isinstance(value, _core.Variable) and node.output().type().kind() != "OptionalType":
            self._add_call(node, "prim::unchecked_cast", [value])
        else:
            self._values[node.output()] = value

    def _add_isinstance(self, node: torch._C.Node) -> None:
        kinds = [str(kind) for kind in node.tys("types")]
        self._add_call(node, "prim::isinstance", [*self._arguments(node.inputs()), *kinds])

    def _add_control_flow(self, node: torch._C.Node) -> None:
        arguments, outer = self._arguments(node.inputs()), self._graph
        for block in node.blocks():
            self._graph = _core.Graph()
            for value in block.inputs():
                self._graph.add_input(self._define(value))
            self._add_nodes(block)
            self._origin = node
            for output in self._arguments(block.outputs()):
                self._graph.add_output(output)
            arguments.append(self._graph)
        self._graph = outer
        self._add_call(node, node.kind(), arguments)

    # Attributes. One that is ever assigned to lives in a list of one item.

    def _attribute(self, owner: ModuleValue, name: str, kind: Any) -> Argument:
        if (owner.module, name) not in self._attributes:
            path, value = f"{owner.path}{name}", owner.module.getattr(name)
            # Whatever block asks first, the attribute exists from the start of the call.
            inner, self._graph = self._graph, self._program.graph
            if _is_parameter(owner.module, name) and value is not None:
                lifted = self.add_weight(path, value, InputRole.parameter)
            elif _is_buffer(owner.module, name) and value is not None:
                lifted = self.add_weight(path, value, InputRole.buffer)
            else:
                lifted = self.lift(path, value, kind)
            if name in self._assigned_names:
                lifted = self.emit("prim::ListConstruct", [lifted], path)
            self._attributes[owner.module, name], self._graph = lifted, inner
        return self._attributes[owner.module, name]

    def _add_get_attribute(self, node: torch._C.Node) -> None:
        owner, name, output = self._values[node.input()], node.s("name"), node.output()
        if not isinstance(owner, ModuleValue):
            self._add_call(node, "prim::__getitem__", [owner, name])
        elif isinstance(child := owner.module.getattr(name), torch._C.ScriptModule):
            self._values[output] = owner.child(child, name)
        elif name in self._assigned_names:
            self._add_call(
                node, "prim::__getitem__", [self._attribute(owner, name, output.type()), 0]
            )
        else:
            self._values[output] = self._attribute(owner, name, output.type())

    def _add_set_attribute(self, node: torch._C.Node) -> None:
        owner, name = self._values[node.inputsAt(0)], node.s("name")
        (value,) = self._arguments([node.inputsAt(1)])
        if not isinstance(owner, ModuleValue):
            self._add_call(node, "prim::_set_item", [owner, name, value])
            return
        cell = self._attribute(owner, name, node.inputsAt(1).type())
        self._assigned[f"{owner.path}{name}"] = cell, owner.module, name
        self._add_call(node, "prim::_set_item", [cell, 0, value])

    # Calls of Python and of other graphs.

    def _add_python_call(self, node: Any) -> None:
        function = getattr(node.pyobj(), "__self__", None)
        if hasattr(function, "symbolic"):
            self._add_symbolic(node, function)
        elif not node.hasAttribute("Subgraph"):
            raise self._refusal(f"the Python function {node.pyname()} is called without a script")
        elif not self._inline_autograd:
            raise not_inlined(function)
        else:
            self._add_inlined(node)

    def _add_symbolic(self, node: Any, function: Any) -> None:
        from opweave._symbolic import symbolic_handler

        convention, constants = node.cconv(), node.scalar_args()

        def arrange(operands: list[Any]) -> Any:
            sources = {"c": iter(constants), "d": iter(operands)}
            return [next(sources[each]) for each in convention], {}

        handler = symbolic_handler(function.symbolic, arrange)
        op, arguments = self._walk.translations.place(
            f"autograd::{function.__name__}", handler, self._arguments(node.inputs())
        )
        output = node.output()
        if output.type().kind() != "TupleType":
            self._add_call(node, op, arguments, typed=True)
            return
        unpack = output.uses()[0].user
        results = [self._define(value, typed=True) for value in unpack.outputs()]
        self._add_node(op, arguments, None, results, self._name(output))
        self._values[output] = results

    def _add_inlined(self, node: Any) -> None:
        graph, outer = node.g("Subgraph"), self._prefix
        self._prefix = f"{self._name(node.output())}."
        self._values.update(zip(graph.inputs(), map(self._values.get, node.inputs()), strict=False))
        self._add_nodes(graph)
        outputs, self._prefix = self._arguments(graph.outputs()), outer
        is_tuple = node.output().type().kind() == "TupleType" and node.kind() != "prim::fork"
        self._values[node.output()] = outputs if is_tuple else outputs[0]

    def _add_unpack(self, node: torch._C.Node) -> None:
        (packed,) = self._arguments(node.inputs())
        if isinstance(packed, list):
            self._values.update(zip(node.outputs(), packed, strict=True))
        else:
            self._add_call(node, "prim::Unpack", [packed, node.outputsSize()])


_SPECIAL: dict[str, Callable[[ScriptWalker, Any], None]] = {
    "aten::squeeze": ScriptWalker._add_squeeze,
    "aten::squeeze_": ScriptWalker._add_squeeze,
    "prim::Enter": ScriptWalker._add_context,
    "prim::Exit": ScriptWalker._add_context,
    "prim::Constant": ScriptWalker._add_constant,
    "prim::CreateObject": ScriptWalker._add_object,
    "prim::GetAttr": ScriptWalker._add_get_attribute,
    "prim::If": ScriptWalker._add_control_flow,
    "prim::ListConstruct": ScriptWalker._add_list,
    "prim::ListUnpack": ScriptWalker._add_unpack,
    "prim::Loop": ScriptWalker._add_control_flow,
    "prim::NumToTensor": ScriptWalker._add_num_to_tensor,
    "prim::PythonOp": ScriptWalker._add_python_call,
    "prim::SetAttr": ScriptWalker._add_set_attribute,
    "prim::TupleUnpack": ScriptWalker._add_unpack,
    "prim::fork": ScriptWalker._add_inlined,
    "prim::isinstance": ScriptWalker._add_isinstance,
    "prim::tolist": ScriptWalker._add_to_list,
}
