"""Records a plain module with torch.jit.trace."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from opweave import _core
from opweave._core import InputRole
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import left_as_it_is
from opweave._script.locations import stack_trace
from opweave._torch import private
from opweave._torch.private import pytree
from opweave.errors import CaptureError, warn


@dataclasses.dataclass(frozen=True)
class Weight:
    name: str
    tensor: torch.Tensor
    role: InputRole


@dataclasses.dataclass
class Trace:
    """`function` takes the sample's tensors, then the weights; it returns the tensors of the
    result, then the buffers that `assigned` names."""

    function: Any = None
    weights: list[Weight] = dataclasses.field(default_factory=list)
    result: pytree.TreeSpec | None = None
    result_leaves: list[Any] = dataclasses.field(default_factory=list)
    assigned: list[str] = dataclasses.field(default_factory=list)
    tracer_warnings: list[warnings.WarningMessage] = dataclasses.field(default_factory=list)


class _Scopes(dict[torch.nn.Module, str]):
    """Names the scope of each call of a module, so that two calls in a row stay apart."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__((each, f"__module.{path}") for path, each in model.named_modules() if path)
        self._calls = collections.Counter[torch.nn.Module]()

    def __getitem__(self, module: torch.nn.Module) -> str:
        self._calls[module] += 1
        earlier = self._calls[module] - 1
        return super().__getitem__(module) + (f"@{earlier}" if earlier else "")

    def get(self, module: torch.nn.Module, default: Any = None) -> Any:
        return self[module] if module in self else default  # noqa: SIM401  (it must count)


class _Holder(torch.nn.Module):
    """A script can be called within a trace only if it is part of the module being traced."""

    def __init__(self, model: torch.nn.Module, run: Any) -> None:
        super().__init__()
        self.model = model
        self._run = [run]

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self._run[0](*tensors)


@contextlib.contextmanager
def _without_fast_paths() -> Iterator[None]:
    """Attention layers would call fused kernels on nested tensors."""
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)


def _weights(model: torch.nn.Module) -> list[Weight]:
    return [
        *(Weight(name, each, InputRole.parameter) for name, each in model.named_parameters()),
        *(Weight(name, each, InputRole.buffer) for name, each in model.named_buffers()),
    ]


def trace(model: torch.nn.Module, sample: Sample) -> Trace:
    record, leaves = Trace(), sample.cloned().leaves
    positions = [index for index, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    buffers = dict(model.named_buffers())

    def run(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        given = dict(zip(positions, tensors, strict=False))
        args, kwargs = Sample(
            [given.get(*each) for each in enumerate(leaves)], sample.spec
        ).arguments()
        record.result_leaves, record.result = pytree.tree_flatten(model(*args, **kwargs))
        returned = [leaf for leaf in record.result_leaves if isinstance(leaf, torch.Tensor)]
        assigned = {n: b for n, b in model.named_buffers() if buffers.get(n, b) is not b}
        record.assigned = list(assigned)
        if not returned:
            raise CaptureError("the model returns no tensor, so there is nothing to trace")
        return (*returned, *assigned.values())

    subject: Any = run
    if any(isinstance(each, torch.jit.ScriptModule) for each in model.modules()):
        subject = _Holder(model, run)
    else:
        # Tracing a function spares PyTorch the making of a script for every submodule.
        record.weights = _weights(model)
    inputs = (*(leaves[each] for each in positions), *(each.tensor for each in record.weights))
    with (
        warnings.catch_warnings(record=True) as caught,
        left_as_it_is(model),
        torch.no_grad(),
        _without_fast_paths(),
        private.traced_scopes(_Scopes(model)),
    ):
        warnings.filterwarnings("ignore", "`torch.jit.", DeprecationWarning)
        warnings.filterwarnings("always", category=torch.jit.TracerWarning, module="(?!torch[.])")
        record.function = torch.jit.trace(subject, inputs, check_trace=False)
    record.tracer_warnings = caught
    return record


def pass_on_warnings(record: Trace) -> None:
    unique = {(str(w.message), w.filename, w.lineno): w for w in record.tracer_warnings}
    for each in unique.values():
        warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


def _steps(record: Trace) -> Iterator[tuple[Any, torch.Node]]:
    """Each op with its constants and the ranks of its results."""

    def constant(value: torch.Value) -> Any:
        node = value.node()
        if node.kind() == "prim::ListConstruct":
            return [constant(item) for item in node.inputs()]
        if node.kind() != "prim::Constant" or value.type().kind() == "FunctionType":
            return None
        known = value.toIValue()
        if isinstance(known, torch.Tensor):
            return known.shape, repr(known.flatten()[:64].tolist())
        return repr(known)

    for node in record.function.graph.nodes():
        if node.kind() not in ("prim::Constant", "prim::ListConstruct"):
            types = [each.type() for each in node.outputs()]
            ranks = [each.dim() for each in types if isinstance(each, torch.TensorType)]
            yield (node.kind(), ranks, [constant(each) for each in node.inputs()]), node


def warn_of_frozen_sizes(model: torch.nn.Module, record: Trace, others: Sequence[Sample]) -> None:
    """Python code that takes a size out of the trace, as range() does, leaves no mark in it. So
    the model is traced at another size, where it must give the same graph."""
    for sample in others:
        try:
            with torch.random.fork_rng(devices=[]):
                other = trace(model, sample)
        except Exception:
            continue
        ends = (None, None)
        for ours, theirs in itertools.zip_longest(_steps(record), _steps(other), fillvalue=ends):
            if ours[0] != theirs[0]:
                ranges = (node.sourceRange() for node in (theirs[1], ours[1]) if node is not None)
                places = (_core.source_location(stack_trace(each)) for each in ranges)
                place = next(filter(None, places), "in the result")
                warn(
                    f"the trace has frozen a dynamic axis ({place}): "
                    "at another size the model runs other ops or constants, so the ONNX model "
                    "holds only at the example's size\n"
                    "  help: keep sizes out of Python's int(), len(), range() and if, or script "
                    "that part with torch.jit.script"
                )
                return
        return
    if others:
        warn(
            "the model fails at other sizes of its dynamic axes, so the trace may have frozen them"
        )
