"""Walks a TorchScript graph into the core's graph. docs/torchscript.md lists the prim:: ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import torch

from opweave import _core
from opweave._core import Kind
from opweave._frontend.captured import Walk
from opweave._frontend.refusals import not_inlined
from opweave._script import builtins
from opweave._script.attributes import Attributes, ModuleValue
from opweave._script.registered import registered_symbolics
from opweave._script.writer import ProgramWriter
from opweave._torch.dtypes import element_type
from opweave._torch.private import pytree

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


def variable_name(value: torch.Value) -> str:
    name = value.debugName()
    return f"{value.node().kind().partition('::')[2]}_{name}" if name.isdigit() else name


def _calls_op(node: torch.Node) -> bool:
    """Whether it is a real op, which leaves the lists that it is given as they are."""
    return builtins.callee(node.kind(), node.schema()).schema is not None


def _only_unpacked(node: torch.Node) -> torch.Node | None:
    """The ListUnpack that is the one use of the node's result, if there is such."""
    uses = node.output().uses() if node.outputsSize() == 1 else []
    user = uses[0].user if len(uses) == 1 else None
    return user if user and user.kind() == "prim::ListUnpack" and user.outputsSize() > 1 else None


class ScriptWalker:
    def __init__(self, walk: Walk, classes: dict[str, str], *, inline_autograd: bool) -> None:
        self.writer = ProgramWriter(walk, classes)
        self.attributes = Attributes(self.writer)
        self._walk = walk
        self._program = walk.program
        self._inline_autograd = inline_autograd
        self._values: dict[torch.Value, Argument | ModuleValue] = {}
        self._sizes: dict[torch.Value, Argument] = {}
        self._signatures: dict[str, None] = {}
        self._symbolics = registered_symbolics()
        self._prefix = ""

    def run(
        self, graph: Block, inputs: Sequence[Argument | ModuleValue], prefix: str = ""
    ) -> list[Argument]:
        """Returns the outputs. The names of the variables start with `prefix`."""
        self._prefix = prefix
        if any(isinstance(each, ModuleValue) for each in inputs):
            self.attributes.find_assignments(graph)
        self._values.update(zip(graph.inputs(), inputs, strict=True))
        self._add_nodes(graph)
        self.writer.origin = next(graph.outputs()).node()
        self._program.signatures = [*self._program.signatures, *self._signatures]
        return self._arguments(graph.outputs())

    def _arguments(self, values: Any) -> list[Argument]:
        arguments = [self._values[value] for value in values]
        if any(isinstance(each, ModuleValue) for each in arguments):
            raise self.writer.refusal("a module is used as a value, or is chosen at run time")
        return arguments  # type: ignore[return-value]

    def _name(self, value: torch.Value) -> str:
        return self._prefix + variable_name(value)

    def _define(self, value: torch.Value, *, typed: bool = False) -> Argument:
        """`typed` passes on the dtype and rank that a trace saw, for ops that nothing infers."""
        name, kind = self._name(value), cast(Any, value.type())
        variable: Argument
        if typed and kind.kind() == "TensorType" and kind.dim() is not None:
            sizes = self._program.sizes
            shape = [
                sizes.symbol(f"{name}_{axis}", False, 0, None, None) for axis in range(kind.dim())
            ]
            variable = self._program.add_tensor(name, element_type(kind.dtype()), shape, [], 0, "")
        else:
            variable = self._program.add_variable(name, Kind.unknown)
        self._values[value] = variable
        return variable

    def _add_call(
        self,
        node: torch.Node,
        op: str,
        arguments: list[Argument],
        keywords: list[str] | None = None,
        *,
        typed: bool = False,
    ) -> None:
        outputs = list(node.outputs())
        results = [self._define(value, typed=typed) for value in outputs]
        self.writer.origin = node
        self.writer.add_node(
            op, arguments, keywords, results, self._name(outputs[0]) if outputs else ""
        )

    def _add_nodes(self, block: Block) -> None:
        for node in block.nodes():
            self.writer.origin, kind = node, node.kind()
            special = _SPECIAL.get(kind)
            if special is not None:
                special(self, node)
            elif kind in builtins.CASTS:
                self._add_cast(node)
            elif kind in builtins.FACTS:
                self._values[node.output()] = builtins.FACTS[kind]
            elif kind not in builtins.IGNORED and not self._add_size_arithmetic(node, kind):
                self._add_op(node, kind)

    def _add_op(self, node: torch.Node, kind: str) -> None:
        callee, arguments = builtins.callee(kind, node.schema()), self._arguments(node.inputs())
        symbolic = self._symbolics.get(kind)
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
                    self._values[output] = self.writer.emit("prim::list", given, self._name(output))
            return
        # How many pieces there are is known here, even where sizes do not tell.
        pieces = self._values[node.output()] = [
            self._define(v, typed=typed) for v in unpack.outputs()
        ]
        self.writer.add_node(
            callee.op, arguments, callee.keywords, [pieces], self._name(node.output())
        )

    def _add_size_arithmetic(self, node: torch.Node, kind: str) -> bool:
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
        size = self.writer.emit(f"operator::{_SIZE_ARITHMETIC[kind]}", operands[:2], f"{name}_size")  # type: ignore[arg-type]
        self._add_size(node, size)
        return True

    def _add_size(self, node: torch.Node, size: Argument) -> None:
        self._add_call(node, "prim::NumToTensor", [size])
        if not any(use.user.kind().endswith("_") for use in node.output().uses()):  # in place
            self._sizes[node.output()] = size

    def _add_num_to_tensor(self, node: torch.Node) -> None:
        if isinstance(node.input().type(), torch.IntType):
            self._add_size(node, *self._arguments(node.inputs()))
        else:
            self._add_call(node, "prim::NumToTensor", self._arguments(node.inputs()))

    def _add_constant(self, node: torch.Node) -> None:
        value = node.output()
        known = None if value.type().kind() == "FunctionType" else value.toIValue()
        name = self._name(value)
        self._values[value] = (
            self.writer.add_weight(name, known, _core.InputRole.literal)
            if torch.is_tensor(known)
            else self.writer.lift(name, known, value.type())
        )

    def _add_list(self, node: torch.Node) -> None:
        items = self._arguments(node.inputs())
        if all(_calls_op(use.user) for use in node.output().uses()):
            self._values[node.output()] = items
        else:
            self._add_call(node, "prim::ListConstruct", items)

    def _add_object(self, node: torch.Node) -> None:
        self._add_call(node, "prim::DictConstruct", [])

    def _add_to_list(self, node: torch.Node) -> None:
        self._add_call(node, "prim::tolist", self._arguments([node.inputsAt(0)]))

    def _add_squeeze(self, node: torch.Node) -> None:
        tensor, *dims = self._arguments(node.inputs())
        sizes = cast(Any, node.inputsAt(0).type()).sizes() or []
        asked = pytree.tree_leaves(dims) if dims else range(len(sizes))
        known = sizes and all(type(dim) is int for dim in asked)
        removed = sorted({dim % len(sizes) for dim in asked if sizes[dim] == 1}) if known else []
        if removed:
            self._add_call(node, node.kind().replace("aten", "prim"), [tensor, list(removed)])
            return
        users = [use.user.kind() for use in node.output().uses()]
        if not sizes and node.kind() == "aten::squeeze" and users == ["prim::Return"]:
            self._add_call(node, "prim::squeeze_to_any_rank", [tensor, dims[0] if dims else None])
        else:
            self._add_op(node, node.kind())

    def _add_context(self, node: torch.Node) -> None:
        manager = str(node.input().type())
        if ".autograd.grad_mode." not in manager:
            raise self.writer.refusal(f"a with statement uses {manager.rpartition('.')[2]}")
        self._values[node.output()] = None

    def _add_cast(self, node: torch.Node) -> None:
        value = self._values[node.inputsAt(0)]
        if isinstance(value, _core.Variable) and node.output().type().kind() != "OptionalType":
            self._add_call(node, "prim::unchecked_cast", [value])
        else:
            self._values[node.output()] = value

    def _add_isinstance(self, node: torch.Node) -> None:
        kinds = [str(kind) for kind in node.tys("types")]
        self._add_call(node, "prim::isinstance", [*self._arguments(node.inputs()), *kinds])

    def _add_control_flow(self, node: torch.Node) -> None:
        arguments, outer = self._arguments(node.inputs()), self.writer.graph
        for block in node.blocks():
            self.writer.graph = _core.Graph()
            for value in block.inputs():
                self.writer.graph.add_input(self._define(value))
            self._add_nodes(block)
            self.writer.origin = node
            for output in self._arguments(block.outputs()):
                self.writer.graph.add_output(output)
            arguments.append(self.writer.graph)
        self.writer.graph = outer
        self._add_call(node, node.kind(), arguments)

    def _add_get_attribute(self, node: torch.Node) -> None:
        owner, name, output = self._values[node.input()], node.s("name"), node.output()
        if isinstance(owner, ModuleValue):
            self._values[output] = self.attributes.read(
                owner, name, output.type(), self._name(output)
            )
        else:
            self._add_call(node, "prim::__getitem__", [owner, name])

    def _add_set_attribute(self, node: torch.Node) -> None:
        owner, name = self._values[node.inputsAt(0)], node.s("name")
        (value,) = self._arguments([node.inputsAt(1)])
        if isinstance(owner, ModuleValue):
            self.attributes.assign(owner, name, node.inputsAt(1).type(), value)
        else:
            self._add_call(node, "prim::_set_item", [owner, name, value])

    # Calls of Python and of other graphs.

    def _add_python_call(self, node: Any) -> None:
        function = getattr(node.pyobj(), "__self__", None)
        if hasattr(function, "symbolic"):
            self._add_symbolic(node, function)
        elif not node.hasAttribute("Subgraph"):
            raise self.writer.refusal(
                f"the Python function {node.pyname()} is called without a script"
            )
        elif not self._inline_autograd:
            raise not_inlined(function)
        else:
            self._add_inlined(node)

    def _add_symbolic(self, node: Any, function: Any) -> None:
        from opweave._translations.symbolic import symbolic_handler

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
        self.writer.add_node(op, arguments, None, results, self._name(output))
        self._values[output] = results

    def _add_inlined(self, node: Any) -> None:
        graph, outer = node.g("Subgraph"), self._prefix
        self._prefix = f"{self._name(node.output())}."
        self._values.update(zip(graph.inputs(), map(self._values.get, node.inputs()), strict=False))
        self._add_nodes(graph)
        outputs, self._prefix = self._arguments(graph.outputs()), outer
        is_tuple = node.output().type().kind() == "TupleType" and node.kind() != "prim::fork"
        self._values[node.output()] = outputs if is_tuple else outputs[0]

    def _add_unpack(self, node: torch.Node) -> None:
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
