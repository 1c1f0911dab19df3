"""Functions whose C++ takes only plain numbers, in forms that keep a size symbolic."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from opweave._direct.facts import facts_of
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.recorder import Recorder, aten
from opweave._torch import private


def _pool(
    rank: int,
    reduce: Callable[..., Any],
    _recorder: Recorder,
    input: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    *others: Any,
    **options: Any,
) -> Any:
    """A window that is the whole image."""
    kernel = list(kernel_size) if isinstance(kernel_size, list | tuple) else [kernel_size] * rank
    # Beside `ceil_mode`, which changes nothing here, only defaults are taken.
    is_default = {"dilation": 1, "ceil_mode": options.get("ceil_mode"), "return_indices": False}
    if not any(isinstance(size, SYMBOLIC) for size in kernel) or padding != 0 or others:
        return NotImplemented
    sizes = zip(kernel, input.shape[-rank:], strict=False)
    if len(kernel) != rank or not all((a == b) is True for a, b in sizes):
        return NotImplemented
    if not options.items() <= is_default.items():
        return NotImplemented
    return reduce(input, list(range(-rank, 0)), keepdim=True)


def _attention(_recorder: Recorder, query: Any, *args: Any, **options: Any) -> Any:
    if not isinstance(options.get("scale"), SYMBOLIC):
        return NotImplemented
    scaled, options["scale"] = query * options["scale"], 1.0
    return functional.scaled_dot_product_attention(scaled, *args, **options)


def _by_its_row(op: Any, recorder: Recorder, *args: Any, **options: Any) -> Any:
    given = [*args, *options.values()]
    is_plain = not recorder.is_observed and options.keys() <= set(facts_of(op).parameters)
    if not is_plain or not any(isinstance(each, SYMBOLIC) for each in given):
        return NotImplemented
    # With tensors it is another overload.
    if op is aten.linspace.default and any(isinstance(each, torch.Tensor) for each in given):
        return NotImplemented
    if options.get("device") is not None:
        options["device"] = torch.device(options["device"])
    return recorder.call(op, args, options)


_ROWS = {
    functional.one_hot: aten.one_hot.default,
    torch.linspace: aten.linspace.default,
    private.pad_packed_sequence: private.pad_packed_sequence_op,
}
# As those of functions.py.
WITH_PLAIN_NUMBERS: dict[Any, Callable[..., Any]] = {
    functional.scaled_dot_product_attention: _attention,
    **{function: functools.partial(_by_its_row, op) for function, op in _ROWS.items()},
    **{
        getattr(functional, f"{name}_pool{rank}d"): functools.partial(_pool, rank, reduce)
        for name, reduce in (("avg", torch.mean), ("max", torch.amax))
        for rank in (1, 2, 3)
    },
}
