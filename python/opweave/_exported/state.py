"""Brings all the state of a module into its captured program, as inputs under their own names.

torch.export forgets assignments to attributes, and takes a buffer for a new constant if it is
reached through a plain object.
"""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import fx
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind, OutputSpec, TensorArgument
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from opweave._frontend.snapshot import Snapshot, assignments_undone
from opweave._torch import private

# Marks a value in the graph until the capture ends.
_library = torch.library.Library("opweave", "FRAGMENT")
_library.define("assign(str path, Tensor value) -> ()")
_library.impl("assign", lambda path, value: None, "CompositeExplicitAutograd")
torch.library.register_fake("opweave::assign", lambda path, value: None, lib=_library)
_ASSIGN = fx.node.has_side_effect(torch.ops.opweave.assign.default)


def _place(tensor: Any) -> Any:
    """Equal for two tensors that have the same elements in the same memory."""
    if not isinstance(tensor, torch.Tensor) or tensor.layout != torch.strided or tensor.is_nested:
        return id(tensor)
    memory = private.identity(tensor.untyped_storage()), tensor.storage_offset()
    return memory, tensor.dtype, tensor.shape, tensor.stride(), tensor.is_conj(), tensor.is_neg()


def _fits(old: Any, new: Any) -> bool:
    if not (isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor)):
        return False
    alike = (old.dtype, old.ndim) == (new.dtype, new.ndim)
    return alike and statically_known_true(sym_eq(tuple(old.shape), tuple(new.shape)))


class StateRecorder:
    """Watches one capture, and then completes its program."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._model = model
        self._held: dict[str, torch.Tensor] = {}
        self._merged = False
        self._entered: list[Snapshot] = []
        self._hooks_of_torch: list[Any] = []
        self._assigned: set[str] | None = None

    @contextlib.contextmanager
    def watching(self, *, strict: bool) -> Iterator[None]:
        """Surrounds torch.export.export. A strict one would compile the hooks, so it gets none."""
        with contextlib.ExitStack() as stack:
            self._held = stack.enter_context(assignments_undone(self._model)).tensors
            if not strict:
                self._hooks_of_torch = stack.enter_context(private.buffer_assignment_hooks())
                stack.enter_context(
                    self._model.register_forward_pre_hook(self._enter, prepend=True)
                )
                stack.enter_context(self._model.register_forward_hook(self._leave))
            yield

    def _enter(self, *_: Any) -> None:
        # These would copy into the buffer, which changes what was returned of its old value.
        for hook in self._hooks_of_torch:
            hook.remove()
        self._entered.append(Snapshot(self._model))

    def _leave(self, *_: Any) -> None:
        before = self._entered.pop()
        if self._entered:
            return
        # Recurrent layers keep a list of their own parameters, and renew it now.
        parameters = {id(each) for each in self._model.parameters()}
        self._assigned = set()
        for path, new in Snapshot(self._model).changes(before).items():
            if id(new) not in parameters:
                self._assigned.add(path)
                if _fits(before.values.get(path), new):
                    _ASSIGN(path, new)
        # torch.export would warn of the assignments, or refuse them.
        before.restore()

    def complete(self, exported: ExportedProgram) -> set[str] | None:
        """Returns the paths that forward assigns to in vain, or None if that was not seen."""
        kept: set[str] = set()
        inputs = self._name_inputs(exported)
        holders = collections.Counter(map(_place, self._held.values()))
        specs = {spec.arg.name: spec for spec in exported.graph_signature.input_specs}
        output = exported.graph.output_node()
        markers = exported.graph.find_nodes(op="call_function", target=_ASSIGN)
        for marker in reversed(markers):
            path, value = marker.args
            place = _place(self._held.get(path))
            old = inputs.get(place)
            # Two attributes that start as one tensor would be one input.
            if old is not None and holders[place] == 1:
                spec = specs[old.name]
                if spec.kind is InputKind.CONSTANT_TENSOR:
                    spec.kind, spec.persistent = InputKind.BUFFER, False
                if spec.kind is InputKind.BUFFER:
                    output.args = ((value, *output.args[0]),)
                    update = OutputKind.BUFFER_MUTATION, TensorArgument(value.name), spec.target
                    exported.graph_signature.output_specs.insert(0, OutputSpec(*update))
                    kept.add(path)
            exported.graph.erase_node(marker)
        if markers or self._merged:
            exported.graph_module.recompile()
        if self._assigned is None:
            return set() if isinstance(self._model, fx.GraphModule) else None
        return self._assigned - kept

    def _name_inputs(self, exported: ExportedProgram) -> dict[Any, fx.Node]:
        """Leaves one input in use for each tensor, and returns those by their places."""
        paths = {_place(tensor): path for path, tensor in reversed(self._held.items())}
        stored = {**exported.state_dict, **exported.constants}
        nodes = exported.graph.find_nodes(op="placeholder")
        inputs: dict[Any, fx.Node] = {}
        for node, spec in zip(nodes, exported.graph_signature.input_specs, strict=True):
            if spec.kind is InputKind.USER_INPUT or spec.target not in stored:
                continue
            place = _place(stored[spec.target])
            first = inputs.setdefault(place, node)
            if spec.kind is not InputKind.CONSTANT_TENSOR:
                continue
            if first is not node:
                node.replace_all_uses_with(first)
                self._merged = True
                for output in exported.graph_signature.output_specs:
                    if output.arg.name == node.name:
                        output.arg = TensorArgument(first.name)
            elif place in paths and paths[place] not in stored:
                exported.constants[paths[place]] = exported.constants.pop(spec.target)
                spec.target = paths[place]
        return inputs
