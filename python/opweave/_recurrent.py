"""Keeps the length of a recurrent layer's input dynamic.

torch.export records such a layer as one op, but finds its result's shape by unrolling it, which
fixes the length. The shape follows from the arguments alone.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake

_KEY = torch._C.DispatchKey.CompositeImplicitAutograd


def _results(op: Any, *args: Any) -> Any:
    inputs, state, *_, bidirectional, batch_first = args
    if not is_fake(inputs):
        return op._op_dk(_KEY, *args)
    states = state if isinstance(state, list | tuple) else [state]
    length, batch = inputs.shape[1 if batch_first else 0], inputs.shape[0 if batch_first else 1]
    torch._check(states[0].shape[1] == batch)
    outputs = inputs.new_empty(length, batch, states[0].shape[2] * (2 if bidirectional else 1))
    finals = (each.new_empty(each.shape) for each in states)
    return (outputs.transpose(0, 1) if batch_first else outputs, *finals)


@contextlib.contextmanager
def recurrent_layers_of_any_length() -> Iterator[None]:
    import torch._decomp.decompositions  # registers the kernels that are set aside here

    aten = torch.ops.aten
    ops = [aten.lstm.input, aten.gru.input, aten.rnn_tanh.input, aten.rnn_relu.input]
    before = [dict(op.py_kernels) for op in ops]
    try:
        for op in ops:
            kernel = functools.partial(_results, op)
            op.py_kernels.update(dict.fromkeys([_KEY, *op.py_kernels], kernel))
            op._dispatch_cache.clear()
        with warnings.catch_warnings():
            # The layers keep a list of their own parameters, which torch.export takes for state.
            warnings.filterwarnings("ignore", r"The tensor attributes? (\S+\._flat_weights\S+ )+w")
            yield
    finally:
        for op, kernels in zip(ops, before, strict=True):
            op.py_kernels.clear()
            op.py_kernels.update(kernels)
            op._dispatch_cache.clear()
