"""Makes a capture record an autograd function that has a `symbolic` method as one node."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.autograd.function import Function, FunctionCtx

from opweave._frontend.refusals import not_inlined
from opweave._torch.patching import patched
from opweave._torch.private import pytree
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


def _run(key: int, tensors: list[torch.Tensor], sizes: list[int]) -> list[torch.Tensor]:
    call = CALLS[key]
    # The op is declared pure, so what forward writes or returns must be its own.
    args, kwargs = call.arguments([tensor.clone() for tensor in tensors], sizes)
    outer, _state.inside = getattr(_state, "inside", False), True
    try:
        result = call.function.apply(*args, **kwargs)
    finally:
        _state.inside = outer
    call.returns_tuple = isinstance(result, tuple)
    return [each.clone() for each in (result if call.returns_tuple else [result])]


@functools.cache
def _library() -> torch.library.Library:
    """Made when it is needed, as registering takes as long as a small export."""
    library = torch.library.Library("opweave", "FRAGMENT")
    library.define("autograd_function(int key, Tensor[] tensors, SymInt[] sizes) -> Tensor[]")
    library.impl("autograd_function", _run, "CompositeExplicitAutograd")
    torch.library.register_fake("opweave::autograd_function", _run, lib=library)
    return library


def _record(function: Any, args: Any, kwargs: Any) -> Any:
    leaves, spec = pytree.tree_flatten((args, kwargs))
    kinds = (torch.Tensor, torch.SymInt)
    template = [next((kind for kind in kinds if isinstance(x, kind)), x) for x in leaves]
    tensors, sizes = ([x for x in leaves if isinstance(x, kind)] for kind in kinds)
    _library()
    key = next(_keys)
    call = CALLS[key] = FunctionCall(function, template, spec)
    try:
        results = torch.ops.opweave.autograd_function(key, tensors, sizes)
    except Exception as error:
        raise CaptureError(
            f"{function.__name__}.forward must run on tensors without data, and return only "
            f"tensors, for its results to be known: {error}\n"
            "  help: make it do so, for instance by a custom op with a fake kernel"
        ) from error
    return tuple(results) if call.returns_tuple else results[0]


def _subclasses(base: type) -> Iterator[type]:
    for each in type.__subclasses__(base):
        yield each
        yield from _subclasses(each)


def _intercepted(function: Any, thread: int) -> Callable[..., Any]:
    forward = inspect.getattr_static(function, "forward").__get__(None, function)
    takes_context = function.setup_context is Function.setup_context

    def intercept(*args: Any, **kwargs: Any) -> Any:
        applied = not takes_context or (args and isinstance(args[0], FunctionCtx))
        if not applied or threading.get_ident() != thread or getattr(_state, "inside", False):
            return forward(*args, **kwargs)
        if not hasattr(function, "symbolic"):
            raise not_inlined(function)
        return _record(function, args[1:] if takes_context else args, kwargs)

    return functools.wraps(forward)(intercept)


@contextlib.contextmanager
def symbolic_functions_kept(*, inline_others: bool) -> Iterator[None]:
    """`apply` is written in C++, and the model may have stored it. But it looks `forward` up."""
    thread = threading.get_ident()

    def intercept(function: type) -> None:
        refused = not inline_others and not function.__module__.startswith("torch.")
        if refused or hasattr(function, "symbolic"):
            forward = staticmethod(_intercepted(function, thread))
            stack.enter_context(patched(function, "forward", forward))

    with contextlib.ExitStack() as stack:
        # A subclass comes before its base, whose own forward it may inherit.
        for function in dict.fromkeys(reversed(list(_subclasses(Function)))):
            intercept(function)
        stack.enter_context(patched(Function, "__init_subclass__", classmethod(intercept)))
        yield
