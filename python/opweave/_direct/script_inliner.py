"""Walks the scripts that a tape calls into the core's graph, with their branches and loops."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

from opweave import _core
from opweave._direct.scripts import ScriptCall
from opweave._frontend.captured import Walk
from opweave._script.attributes import ModuleValue
from opweave._script.captured import class_of
from opweave._script.walker import ScriptWalker
from opweave._torch import private

_REASON = "Python gets a script's result, and only the form of the example's was captured"


class ScriptInliner:
    """`weights` are those that the program has already, each with its variable."""

    def __init__(
        self,
        walk: Walk,
        model: torch.nn.Module,
        weights: Iterable[tuple[torch.Tensor, Any]],
        inline_autograd: bool,
    ) -> None:
        modules = dict(model.named_modules())
        self._paths = {
            private.compiled(module): f"{path}."
            for path, module in modules.items()
            if isinstance(module, torch.jit.ScriptModule)
        }
        classes = {path: class_of(module) for path, module in modules.items()}
        self._walker = ScriptWalker(walk, classes, inline_autograd=inline_autograd)
        self._writer = self._walker.writer
        for tensor, variable in weights:
            self._writer.adopt(tensor, variable)

    def add(
        self, call: ScriptCall, graph: _core.Graph, name: str, given: Any, results: Any
    ) -> None:
        writer, (args, kwargs) = self._writer, call.arguments(given)
        writer.graph, writer.origin = graph, None
        formals = call.callee.schema.arguments
        inputs: list[Any] = []
        if call.owner is not None:
            path = self._paths.setdefault(call.owner, f"script_{len(self._paths)}.")
            inputs, formals = [ModuleValue(call.owner, path)], formals[1:]
        named = dict(zip((formal.name for formal in formals), args, strict=False)) | kwargs
        for formal in formals:
            value = named.get(formal.name, formal.default_value)
            inputs.append(writer.lift(f"{name}.{formal.name}", value, formal.type))
        (output,) = self._walker.run(call.callee.inlined_graph, inputs, f"{name}.")
        self._bind(output, call.callee.schema.returns[0].type, call.result, results, name)

    def finish(self) -> None:
        self._writer.graph = self._writer.program.graph
        self._walker.attributes.add_new_state()

    def _bind(self, output: Any, kind: Any, example: Any, results: list[Any], name: str) -> None:
        """`kind` is the JIT type of `output`, and `example` has positions among `results`."""
        emit = self._writer.emit
        if kind.kind() == "OptionalType":
            test = "prim::__is__" if example is None else "prim::__isnot__"
            self._assume(
                emit(test, [output, None], name),
                "a script gives None only if it did for the example",
            )
            if example is not None:
                output, kind = emit("prim::unchecked_cast", [output], name), kind.getElementType()
        if isinstance(example, int):
            op = "aten::alias" if kind.kind() == "TensorType" else "prim::unchecked_cast"
            self._writer.add_node(op, [output], None, [results[example]], name)
        elif example is not None:
            if kind.kind() == "ListType":
                same = emit("operator::eq", [emit("prim::len", [output], name), len(example)], name)
                self._assume(same, f"a script gives a list of {len(example)}")
            parts = kind.containedTypes()
            items = example.items() if isinstance(example, dict) else enumerate(example)
            for key, item in items:
                part = parts[key if kind.kind() == "TupleType" else -1]
                self._bind(
                    emit("prim::__getitem__", [output, key], name), part, item, results, name
                )

    def _assume(self, condition: Any, text: str) -> None:
        self._writer.add_node("opweave::assume", [condition, _REASON, text], None, [], "")
