"""Adds tensors, Python values and nodes to the core's program, for the TorchScript walk."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

from opweave import _core
from opweave._core import InputRole, Kind
from opweave._frontend.captured import Walk
from opweave._script.locations import ModuleStacks, stack_trace
from opweave._torch.dtypes import element_type
from opweave._torch.ops import literal
from opweave.errors import CaptureError

if TYPE_CHECKING:
    from opweave._core import Argument


class ProgramWriter:
    """New nodes go to `graph`, and take their source line and module from `origin`."""

    def __init__(self, walk: Walk, classes: dict[str, str]) -> None:
        self.program = walk.program
        self.graph = walk.program.graph
        self.origin: torch.Node | None = None
        self._walk = walk
        self._stacks = ModuleStacks(classes)
        self._weights: dict[int, tuple[Argument, torch.Tensor]] = {}

    def add_tensor(self, name: str, tensor: torch.Tensor, shape: Sequence[Any]) -> Argument:
        """`shape` is the tensor's, with the core's sizes for its dynamic axes."""
        strides: list[Any] = list(tensor.stride())
        if not all(isinstance(size, int) for size in shape):
            step: Any = 1
            for axis in reversed(tensor.dim_order()):
                strides[axis], step = step, self.program.sizes.multiply(step, shape[axis])
        return self.program.add_tensor(name, element_type(tensor.dtype), shape, strides, 0, "cpu")

    def add_weight(self, name: str, tensor: torch.Tensor, role: InputRole) -> Argument:
        if id(tensor) not in self._weights:
            variable = self.add_tensor(name, tensor, tensor.shape)
            self._walk.add_weight(variable, name, tensor, role)
            self._weights[id(tensor)] = variable, tensor
        return self._weights[id(tensor)][0]

    def adopt(self, tensor: torch.Tensor, variable: Argument) -> None:
        """A weight that the program has already."""
        self._weights[id(tensor)] = variable, tensor

    def add_new_state(self, value: Argument, name: str) -> None:
        self._walk.add_new_state(value, name)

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
                "  help: export the module as it was before it was scripted or traced"
            )
        return literal(value)

    def emit(self, op: str, arguments: list[Argument], name: str) -> Argument:
        result = self.program.add_variable(name, Kind.unknown)
        self.add_node(op, arguments, None, [result], name)
        return result

    def add_node(
        self,
        op: str,
        arguments: list[Argument],
        keywords: list[str] | None,
        results: list[Argument],
        name: str,
    ) -> None:
        modules = self._stacks.of(self.origin) if self.origin else ""
        keywords = keywords or [""] * len(arguments)
        self.graph.add_node(op, arguments, keywords, results, name, self._trace(), modules)

    def refusal(self, problem: str) -> CaptureError:
        place = _core.source_location(self._trace())
        return CaptureError(f"{problem} ({place}), which has no ONNX form")

    def _trace(self) -> str:
        return stack_trace(self.origin.sourceRange()) if self.origin else ""
