"""What a user has scripted or traced, as a captured model."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from opweave import _core
from opweave._core import InputRole, Kind, OutputRole
from opweave._frontend.axes import Axes, axis_name
from opweave._frontend.captured import CapturedModel, Intermediate, Walk
from opweave._frontend.eager import Eager
from opweave._frontend.names import class_name
from opweave._frontend.sample import Sample
from opweave._script.attributes import ModuleValue
from opweave._script.walker import ScriptWalker, variable_name
from opweave._torch import private

if TYPE_CHECKING:
    from opweave._core import Argument

_WITHOUT_VALUE = ("prim::Uninitialized", "prim::Enter", "prim::Exit")
_NUMBER_KINDS = {bool: Kind.boolean, int: Kind.integer, float: Kind.floating}


def _formals(script: Any) -> list[Any]:
    if isinstance(script, torch.jit.ScriptFunction):
        return list(script.schema.arguments)  # type: ignore[attr-defined]
    if not private.has_forward(script):
        raise TypeError("model is a ScriptModule without a forward method, or with overloads of it")
    return list(script.forward.schema.arguments[1:])


def script_signature(script: Any) -> inspect.Signature:
    parameter = inspect.Parameter
    return inspect.Signature(
        [
            parameter(
                each.name if each.name.isidentifier() else f"input_{position}",
                parameter.KEYWORD_ONLY if each.kwarg_only else parameter.POSITIONAL_OR_KEYWORD,
                default=each.default_value if each.has_default_value() else parameter.empty,
            )
            for position, each in enumerate(_formals(script))
        ],
        __validate_parameters__=False,
    )


def class_of(module: torch.nn.Module) -> str:
    if not isinstance(module, torch.jit.ScriptModule):
        return class_name(type(module))
    mangled = private.script_class_name(module)
    return re.sub(r"^__torch__\.|___torch_mangle_\d+\.", "", mangled)


class ScriptedModel(CapturedModel):
    """A ScriptModule or a ScriptFunction, whether it was scripted or traced."""

    finds_translations = True

    def __init__(
        self,
        model: Any,
        eager: Eager,
        example: Sample,
        inputs: dict[int, str],
        axes: Axes,
        inline_autograd: bool,
    ) -> None:
        self._eager, self.example, self.inputs = eager, example, inputs
        self._script, self._axes, self._inline_autograd = model, axes, inline_autograd

    @property
    def eager(self) -> Eager:
        return self._eager

    def _walker(self, walk: Walk) -> tuple[ScriptWalker, dict[int, Argument]]:
        """Also gives the variables of the inputs, by their leaves."""
        modules = self._script.named_modules() if isinstance(self._script, torch.nn.Module) else ()
        classes = {path: class_of(module) for path, module in modules}
        walker = ScriptWalker(walk, classes, inline_autograd=self._inline_autograd)
        variables = {}
        for leaf, name in self.inputs.items():
            value = self.example.leaves[leaf]
            if isinstance(value, torch.Tensor):
                shape = [self._size(walk.program, leaf, axis) for axis in range(value.ndim)]
                variables[leaf] = walker.writer.add_tensor(name, value, shape)
            else:
                size = (
                    walk.program.sizes.symbol(name, True, None, None, None)
                    if type(value) is int
                    else None
                )
                variables[leaf] = walk.program.add_variable(name, _NUMBER_KINDS[type(value)], size)
            walk.program.add_input(variables[leaf], InputRole.user, name)
        return walker, variables

    def _size(self, program: _core.Program, leaf: int, axis: int) -> _core.Size | int:
        size: int = self.example.leaves[leaf].shape[axis]
        if not self.is_dynamic(leaf, axis):
            return size
        # Scripts often give one name to axes of unequal sizes, so a name proves no equality
        # unless the example bears it out.
        name = axis_name(self._axes[leaf, axis]) or f"{self.inputs[leaf]}_{axis}"
        first = next(k for k, v in self._axes.items() if k == (leaf, axis) or axis_name(v) == name)
        if self.example.leaves[first[0]].shape[first[1]] != size:
            name = f"{name}_{size}"
        return program.sizes.symbol(name, True, min(size, 1), None, size)

    def is_dynamic(self, leaf: int, axis: int) -> bool:
        return (leaf, axis) in self._axes

    def other_shapes(self, change: Callable[[int], int]) -> dict[int, list[int]]:
        return {
            leaf: [
                change(n) if self.is_dynamic(leaf, axis) else n for axis, n in enumerate(x.shape)
            ]
            for leaf, x in enumerate(self.example.leaves)
            if isinstance(x, torch.Tensor)
        }

    def intermediates(self, sample: Sample) -> Iterator[Intermediate]:
        graph = self._script.inlined_graph
        names, copies = [], []
        for node in list(graph.nodes()):
            for value in node.outputs():
                if isinstance(value.type(), torch.TensorType) and node.kind() not in _WITHOUT_VALUE:
                    names.append((variable_name(value), variable_name(node.outputsAt(0))))
                    copies.append(value)
        none = graph.insertConstant(None)
        none.node().moveBefore(next(graph.nodes()))
        for index, value in enumerate(copies):
            # A later op may write to it.
            clone = graph.create("aten::clone", [value, none]).insertAfter(value.node())
            copies[index] = clone.output().setType(torch.TensorType.get())
        collected = graph.appendNode(graph.create("prim::ListConstruct", copies))
        graph.eraseOutput(0)
        graph.registerOutput(collected.output().setType(torch.ListType.ofTensors()))
        function = private.create_function_from_graph("intermediates", graph)
        owner = (
            [private.compiled(self._script)] if isinstance(self._script, torch.nn.Module) else []
        )
        with self._eager.rehearsal(), torch.jit.optimized_execution(False):
            values = function(*owner, *self._script_arguments(sample.cloned()))
        for (variable, node_name), value in zip(names, values, strict=True):
            yield Intermediate(variable, node_name, value)

    def save(self, stem: Path) -> Path:
        path = stem.with_suffix(".pt")
        self._script.save(str(path))
        return path

    def _script_arguments(self, sample: Sample) -> list[Any]:
        args, kwargs = sample.arguments()
        bound = script_signature(self._script).bind(*args, **kwargs)
        bound.apply_defaults()
        return list(bound.arguments.values())

    def walk(self, walk: Walk) -> None:
        walker, variables = self._walker(walk)
        leaves = [variables.get(*each) for each in enumerate(self.example.leaves)]
        given = zip(
            _formals(self._script),
            self._script_arguments(Sample(leaves, self.example.spec)),
            strict=True,
        )
        inputs: list[Any] = [
            walker.writer.lift(formal.name, value, formal.type) for formal, value in given
        ]
        if isinstance(self._script, torch.nn.Module):
            inputs.insert(0, ModuleValue(private.compiled(self._script), ""))
        for output in walker.run(self._script.inlined_graph, inputs):
            walk.program.add_output(
                walker.writer.emit("prim::Output", [output], "output"), OutputRole.user, ""
            )
        walker.attributes.add_new_state()
