"""The attributes of script modules. One that is ever assigned to lives in a list of one item."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import torch

from opweave._core import InputRole
from opweave._script.writer import ProgramWriter
from opweave.errors import warn

if TYPE_CHECKING:
    from opweave._core import Argument


@dataclasses.dataclass(frozen=True)
class ModuleValue:
    """A module of the model. It is known while walking, and never reaches the core."""

    module: Any
    path: str

    def child(self, module: Any, name: str) -> ModuleValue:
        return ModuleValue(module, f"{self.path}{name}.")


def _is_parameter(module: Any, name: str) -> bool:
    return bool(torch.ParameterDict(module).contains(name))  # type: ignore[attr-defined]


def _is_buffer(module: Any, name: str) -> bool:
    return bool(torch.BufferDict(module).contains(name))  # type: ignore[attr-defined]


class Attributes:
    """`kind` is always the attribute's JIT type."""

    def __init__(self, writer: ProgramWriter) -> None:
        self._writer = writer
        self._lifted: dict[tuple[Any, str], Argument] = {}
        self._assigned_names: set[str] = set()
        self._assigned: dict[str, tuple[Argument, Any, str]] = {}

    def find_assignments(self, graph: Any) -> None:
        self._assigned_names |= {node.s("name") for node in graph.findAllNodes("prim::SetAttr")}

    def read(
        self, owner: ModuleValue, name: str, kind: Any, result_name: str
    ) -> Argument | ModuleValue:
        if isinstance(child := owner.module.getattr(name), torch.ScriptModule):
            return owner.child(child, name)
        lifted = self._lift(owner, name, kind)
        if name in self._assigned_names:
            return self._writer.emit("prim::__getitem__", [lifted, 0], result_name)
        return lifted

    def assign(self, owner: ModuleValue, name: str, kind: Any, value: Argument) -> None:
        cell = self._lift(owner, name, kind)
        self._assigned[f"{owner.path}{name}"] = cell, owner.module, name
        self._writer.add_node("prim::_set_item", [cell, 0, value], None, [], "")

    def add_new_state(self) -> None:
        """Outputs for the buffers that the model assigns to."""
        for path, (cell, module, name) in self._assigned.items():
            if _is_buffer(module, name):
                value = self._writer.emit("prim::__getitem__", [cell, 0], path)
                self._writer.add_new_state(value, path)
            else:
                warn(f"the model assigns to its attribute '{path}', which is not kept between runs")

    def _lift(self, owner: ModuleValue, name: str, kind: Any) -> Argument:
        writer = self._writer
        if (owner.module, name) not in self._lifted:
            path, value = f"{owner.path}{name}", owner.module.getattr(name)
            # Whatever block asks first, the attribute exists from the start of the call.
            inner, writer.graph = writer.graph, writer.program.graph
            if _is_parameter(owner.module, name) and value is not None:
                lifted = writer.add_weight(path, value, InputRole.parameter)
            elif _is_buffer(owner.module, name) and value is not None:
                lifted = writer.add_weight(path, value, InputRole.buffer)
            else:
                lifted = writer.lift(path, value, kind)
            if name in self._assigned_names:
                lifted = writer.emit("prim::ListConstruct", [lifted], path)
            self._lifted[owner.module, name], writer.graph = lifted, inner
        return self._lifted[owner.module, name]
