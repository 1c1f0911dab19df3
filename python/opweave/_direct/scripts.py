"""Calls of TorchScript from plain Python."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch

from opweave._direct.evaluation import in_earnest
from opweave._direct.fallback import example_of
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.recorder import Recorder
from opweave._direct.tape import Operator, Type, Value
from opweave._torch import private
from opweave._torch.patching import patched
from opweave._torch.private import pytree

# PyTorch's interpreter would run these on the example alone, or change the script.
_KEPT_WHOLE = "prim::If", "prim::Loop", "prim::SetAttr", "prim::PythonOp"


@dataclasses.dataclass(eq=False)
class ScriptCall:
    """The function of a step that stands for a whole script. It takes the leaves that vary."""

    callee: Any
    leaves: list[Any]
    varying: list[int]
    spec: pytree.TreeSpec
    # What it gave for the example, with each tensor and number replaced by its position.
    result: Any = None

    @property
    def owner(self) -> Any:
        """The compiled module, if it is a method."""
        return getattr(self.callee, "owner", None)

    def arguments(self, given: Any) -> Any:
        leaves = dict(enumerate(self.leaves)) | dict(zip(self.varying, given, strict=True))
        return pytree.tree_unflatten(list(leaves.values()), self.spec)

    def run(self, *given: Any) -> Any:
        callee = self.callee
        if self.owner is not None:
            callee = getattr(copy.deepcopy(self.owner), callee.name)
        args, kwargs = self.arguments(given)
        with torch.jit.optimized_execution(False):
            return callee(*args, **kwargs)

    def __call__(self, *given: Any) -> list[Any]:
        return [leaf for leaf in pytree.tree_leaves(self.run(*given)) if _is_result(leaf)]


def _is_result(leaf: Any) -> bool:
    return isinstance(leaf, torch.Tensor | int | float)


def _runs_alike_on_all_inputs(recorder: Recorder, run: Callable[[], Any]) -> bool:
    decisions = recorder.decisions
    before = recorder.failure, decisions.may_assume
    decisions.may_assume = False
    try:
        with recorder.inner_block():
            run()
        return recorder.failure is before[0]
    except Exception:
        return False
    finally:
        recorder.failure, decisions.may_assume = before


def _described(recorder: Recorder, leaf: Any) -> Any:
    """Only the conversion tells which sizes are fixed."""
    new_symbol = recorder.arithmetic.new_symbol
    is_example = recorder.block is recorder.main
    if isinstance(leaf, torch.Tensor):
        sizes = [new_symbol(0, None, size if is_example else None) for size in leaf.shape]
        return recorder.inference.type(leaf.dtype, sizes, None, leaf.device)
    return new_symbol(None, None, leaf if is_example else None) if type(leaf) is int else type(leaf)


def _record_whole(recorder: Recorder, callee: Any, args: Any, kwargs: Any) -> Any:
    leaves, spec = pytree.tree_flatten(
        pytree.tree_map_only(torch.Size, list, (args, kwargs), lambda x: type(x) is torch.Size)
    )
    varying = [i for i, leaf in enumerate(leaves) if isinstance(leaf, (torch.Tensor, *SYMBOLIC))]
    call = ScriptCall(callee, leaves, varying, spec)
    given = [leaves[index] for index in varying]
    values: list[Value] = recorder.taken(given)
    if recorder.block is recorder.main:
        examples = [recorder.compute(value) for value in values]
    else:
        with in_earnest():
            examples = [example_of(recorder, value, "cpu") for value in values]
    with in_earnest():
        result = call.run(*pytree.tree_map_only(torch.Tensor, torch.clone, examples))
        found, result_spec = pytree.tree_flatten(result)
        if not all(_is_result(leaf) or leaf is None for leaf in found):
            raise recorder.refusal("a script gives Python something other than tensors and numbers")
        described = [_described(recorder, leaf) for leaf in found if leaf is not None]
    # It may write what it is given, or hand that back.
    recorder.epoch += 1
    step = recorder.record(Operator("script::call", call, may_write=True), given, described)
    step.is_constant = False
    for value in (*values, *step.results):
        value.has_twin = type(value.type) is Type
    for value in step.results:
        value.epoch = -1

    def arranged(items: Iterator[Any]) -> Any:
        return pytree.tree_unflatten([x if x is None else next(items) for x in found], result_spec)

    call.result = arranged(iter(range(len(described))))
    return arranged(iter(recorder.show(step.results)))


def _call(recorder: Recorder, original: Any, callee: Any, args: Any, kwargs: Any) -> Any:
    def run() -> Any:
        with torch.jit.optimized_execution(False):
            return original(callee, *args, **kwargs)

    graph = callee.inlined_graph
    is_straight = all(graph.findNode(kind) is None for kind in _KEPT_WHOLE)
    if recorder.is_observed or (is_straight and _runs_alike_on_all_inputs(recorder, run)):
        return run()
    return _record_whole(recorder, callee, args, kwargs)


@contextlib.contextmanager
def scripts_followed(recorder: Recorder) -> Iterator[None]:
    """A script whose ops are the same for all inputs just runs. Any other becomes one step."""
    thread = threading.get_ident()

    def intercepted(original: Any) -> Callable[..., Any]:
        def call(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
            is_seen = threading.get_ident() == thread and private.is_intercepting()
            if not is_seen or private.is_native_method(callee):
                return original(callee, *args, **kwargs)
            return _call(recorder, original, callee, args, kwargs)

        return call

    with contextlib.ExitStack() as stack:
        for kind in private.script_callables():
            stack.enter_context(patched(kind, "__call__", intercepted(kind.__call__)))
        yield
