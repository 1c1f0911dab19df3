"""Makes torch.export record an autograd function that has a `symbolic` method as one node."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.autograd.function import _SingleLevelFunction
from torch.utils import _pytree as pytree

from opweave._patching import patched
from opweave.errors import CaptureError


@dataclasses.dataclass
class FunctionCall:
    """A call of an autograd function. Among its arguments, a type stands for an operand."""

    function: Any
    template: list[Any]
    spec: pytree.TreeSpec
    returns_tuple: bool = False

    def arguments(self, tensors: Sequence[Any], sizes: Sequence[Any]) -> Any:
        operands = {id(torch.Tensor): iter(tensors), id(torch.SymInt): iter(sizes)}
        leaves = [next(operands[id(x)]) if id(x) in operands else x for x in self.template]
        return pytree.tree_unflatten(leaves, self.spec)


# Captured programs refer to their calls by key, and may be converted at any later time.
CALLS: dict[int, FunctionCall] = {}
_keys = itertools.count()
_state = threading.local()


def _apply(function: Any, args: Any, kwargs: Any) -> Any:
    return super(_SingleLevelFunction, function).apply(*args, **kwargs)


def _run(key: int, tensors: list[torch.Tensor], sizes: list[int]) -> list[torch.Tensor]:
    call = CALLS[key]
    # The op is declared pure, so what forward writes or returns must be its own.
    args, kwargs = call.arguments([tensor.clone() for tensor in tensors], sizes)
    outer, _state.inside = getattr(_state, "inside", False), True
    try:
        result = _apply(call.function, args, kwargs)
    finally:
        _state.inside = outer
    call.returns_tuple = isinstance(result, tuple)
    return [each.clone() for each in (result if call.returns_tuple else [result])]


_library = torch.library.Library("opweave", "FRAGMENT")
_library.define("autograd_function(int key, Tensor[] tensors, SymInt[] sizes) -> Tensor[]")
_library.impl("autograd_function", _run, "CompositeExplicitAutograd")
torch.library.register_fake("opweave::autograd_function", _run, lib=_library)


def _record(function: Any, args: Any, kwargs: Any) -> Any:
    leaves, spec = pytree.tree_flatten((args, kwargs))
    kinds = (torch.Tensor, torch.SymInt)
    template = [next((kind for kind in kinds if isinstance(x, kind)), x) for x in leaves]
    tensors, sizes = ([x for x in leaves if isinstance(x, kind)] for kind in kinds)
    key = next(_keys)
    call = CALLS[key] = FunctionCall(function, template, spec)
    try:
        results = torch.ops.opweave.autograd_function(key, tensors, sizes)
    except Exception as error:
        raise CaptureError(
            f"{function.__name__}.forward must run on tensors without data, and return only "
            f"tensors, for torch.export to learn its results: {error}\n"
            "  help: trace with dynamo=False, which runs it on the example"
        ) from error
    return tuple(results) if call.returns_tuple else results[0]


def not_inlined(function: Any) -> CaptureError:
    return CaptureError(
        f"the autograd function {function.__name__} has no symbolic method\n"
        "  help: give it one, or leave autograd_inlining=True to export its forward"
    )


@contextlib.contextmanager
def symbolic_functions_kept(*, inline_others: bool) -> Iterator[None]:
    thread = threading.get_ident()

    def apply(function: Any, *args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() == thread and not getattr(_state, "inside", False):
            if hasattr(function, "symbolic"):
                return _record(function, args, kwargs)
            if not inline_others and not function.__module__.startswith("torch."):
                raise not_inlined(function)
        return _apply(function, args, kwargs)

    # Function.apply defers to this base, so even a bound `apply` that the model stored comes here.
    with patched(_SingleLevelFunction, "apply", classmethod(apply)):
        yield
