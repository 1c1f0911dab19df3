"""One run of forward on stand-ins."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
from collections.abc import Mapping
from types import CellType
from typing import Any

import numpy as np
import torch

from opweave import _core
from opweave._direct import fallback
from opweave._direct.aliases import refuse_writes_after_made_up_strides
from opweave._direct.containers import arguments_kept, boxed, unboxed
from opweave._direct.evaluation import in_earnest
from opweave._direct.flow.forks import run_region
from opweave._direct.flow.paths import Variables
from opweave._direct.flow.plan import Plan
from opweave._direct.flow.router import Flow
from opweave._direct.holdings import Holdings, Weight
from opweave._direct.inputs import Axis, int_symbol
from opweave._direct.interception import intercepting
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.recorder import Foreign, Recorder
from opweave._direct.scopes import ModuleCall, module_scopes
from opweave._direct.scripts import scripts_followed
from opweave._direct.stand_in import StandIn
from opweave._direct.tape import Value
from opweave._frontend.names import output_names
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import Snapshot, assignments_undone
from opweave._torch import private
from opweave._torch.private import pytree
from opweave.errors import CaptureError


@dataclasses.dataclass(frozen=True)
class Request:
    model: torch.nn.Module
    sample: Sample
    # The names of the leaves that are inputs.
    inputs: dict[int, str]
    # Those of the core that types the ops.
    options: _core.Options
    keeps_module_calls: bool
    # The inputs that are ints, each with what dynamic_shapes declares.
    ints: dict[int, Any]
    # Whether what forward writes to an input becomes an output.
    exposes_inputs: bool = False
    differentiates: bool = False
    hashes_sizes: bool = False


class Run:
    def __init__(self, request: Request, axes: Mapping[tuple[int, int], Axis], plan: Plan) -> None:
        self.request = request
        self.axes = axes
        self.typist = _core.Typist(request.options)
        self.recorder = Recorder(self.typist, fallback.type_otherwise, fallback.mend)
        self.flow = Flow(self.recorder, plan)
        self.recorder.differentiates = request.differentiates
        self.recorder.decisions.may_hash = request.hashes_sizes
        self.inputs: dict[int, Value] = {}
        self.weights: list[Weight] = []
        self.outputs: list[tuple[str, Any]] = []
        self.module_calls: list[ModuleCall] = []
        # What forward assigns in the place of a weight, and the paths of all else that it assigns.
        self.updates: dict[Value, Value] = {}
        self.loose: set[str] = set()

    @property
    def unheld_tensors(self) -> list[torch.Tensor]:
        return [each.tensor for each in self.weights if each.role is _core.InputRole.constant]

    def call_model(self) -> None:
        request, recorder = self.request, self.recorder
        leaves = list(request.sample.leaves)
        if any(isinstance(leaf, np.ndarray) for leaf in leaves):
            raise CaptureError("an argument is a NumPy array\n  help: pass torch.from_numpy of it")
        for leaf in request.inputs:
            leaves[leaf] = self._add_input(leaf, leaves[leaf])
        args, kwargs = unboxed(Sample(leaves, request.sample.spec).arguments())
        with contextlib.ExitStack() as stack:
            stack.enter_context(arguments_kept(args, kwargs))
            before = stack.enter_context(assignments_undone(request.model))
            holdings = Holdings(request.model, before)
            calls = self.module_calls if request.keeps_module_calls else None
            stack.enter_context(module_scopes(recorder, holdings.paths, calls))
            stack.enter_context(private.as_in_torch_export())
            stack.enter_context(scripts_followed(recorder))
            # Autocast remembers its casts of weights.
            torch.clear_autocast_cache()
            stack.callback(torch.clear_autocast_cache)
            recorder.sources.root = private.frame()
            stack.callback(setattr, recorder.sources, "root", None)
            stack.enter_context(self.flow.running())
            with intercepting(recorder, with_autograd=request.differentiates):
                result = self._results_on_all_paths(args, kwargs)
            if recorder.failure is not None:
                raise recorder.failure
            self._add_outputs(result)
            self._note_assignments(before)
        self.weights = holdings.name(recorder.weights)
        self._require_same_arrays()
        refuse_writes_after_made_up_strides(recorder)

    def _results_on_all_paths(self, args: Any, kwargs: Any) -> list[tuple[str, Any]]:
        """With their names. The whole call is the last region in which paths can join."""
        model, names, results = self.request.model, CellType(), CellType()

        def call() -> None:
            leaves, spec = pytree.tree_flatten(boxed(model(*args, **kwargs), is_result=True))
            names.cell_contents, results.cell_contents = (*output_names(spec),), (*leaves,)

        cells = {"what the model returns": names, "output": results}
        given = cells | {"the call": CellType((model, args, kwargs))}
        variables = Variables(given, cells.keys, are_results=True)
        run_region(self.flow, ["the model"], call, lambda: variables)
        return list(zip(names.cell_contents, results.cell_contents, strict=True))

    def _add_input(self, leaf: int, tensor: Any) -> Any:
        if leaf in self.request.ints:
            self.inputs[leaf] = value = self.recorder.add_leaf(int, tensor)
            value.size = int_symbol(self.typist, leaf, self.request.ints[leaf], tensor)
            return self.recorder.show(value)
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) and not private.is_fake(tensor):
            raise self.recorder.refusal(f"an input is a {type(tensor).__name__}")
        sizes = [
            self.axes[leaf, axis].size(self.typist) if (leaf, axis) in self.axes else size
            for axis, size in enumerate(tensor.shape)
        ]
        self.inputs[leaf] = self.recorder.add_leaf(self.recorder.type_of(tensor, sizes), tensor)
        shown = self.recorder.show(self.inputs[leaf])
        return (
            shown.requires_grad_()
            if self.request.differentiates and tensor.requires_grad
            else shown
        )

    def _add_outputs(self, results: list[tuple[str, Any]]) -> None:
        for name, leaf in results:
            if leaf is None or isinstance(leaf, str):
                continue
            try:
                if not isinstance(leaf, (torch.Tensor, Value, int, float, complex, *SYMBOLIC)):
                    raise Foreign
                is_plain = isinstance(leaf, (torch.Tensor, Value, bool, complex, *SYMBOLIC))
                number = leaf if is_plain else float(leaf) if isinstance(leaf, float) else int(leaf)  # type: ignore[arg-type]
                self.outputs.append((name, self.recorder.taken(number)))
            except Foreign:
                raise CaptureError(
                    f"the model returns a {type(leaf).__name__}, which has no ONNX form\n"
                    "  help: return tensors and numbers, in any containers"
                ) from None

    def _note_assignments(self, before: Snapshot) -> None:
        if before.is_intact():
            return
        recorder, model = self.recorder, self.request.model
        holders = collections.Counter(map(id, before.tensors.values()))
        changes = Snapshot(model).changes(before)
        # All come first, as a tensor that is handed on to another attribute counts as read.
        assigned = {
            path: recorder.value_of(new)
            for path, new in changes.items()
            if _can_replace(before.values.get(path), new) and holders[id(before.values[path])] == 1
        }
        self.loose = changes.keys() - assigned.keys()
        buffers = dict(model.named_buffers(remove_duplicate=False))
        for path, value in assigned.items():
            old = before.values[path]
            if recorder.held(old) is not None or path in buffers:
                self.updates[recorder.value_of(old)] = value

    def _require_same_arrays(self) -> None:
        """A tensor and an array share their memory, but on the tape each is a copy."""
        recorder = self.recorder
        pairs = [(recorder.leaves[value], array) for value, array in recorder.literals.items()]
        pairs += [(copy, recorder.compute(value)) for value, copy in recorder.arrays]
        for then, now in pairs:
            with in_earnest():
                if not now.is_meta and not ((then == now) | (then != then)).all():
                    raise recorder.refusal("a tensor or an array changes while they share memory")


def _can_replace(old: Any, new: Any) -> bool:
    if isinstance(old, torch.nn.Parameter) or not isinstance(old, torch.Tensor):
        return False
    if type(new) is StandIn:
        return (old.dtype, old.shape) == (new.dtype, new.tape_value.type.sizes)
    return type(new) is torch.Tensor and (old.dtype, old.shape) == (new.dtype, new.shape)
