"""Keeps the length of a recurrent layer's input dynamic.

torch.export records such a layer as one op, but finds its result's shape by unrolling it, which
fixes the length. The shape follows from the arguments alone.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

from opweave._torch import private


def _results(op: Any, *args: Any) -> Any:
    inputs, state, *_, bidirectional, batch_first = args
    if not private.is_fake(inputs):
        return private.run_composite(op, *args)
    states = state if isinstance(state, list | tuple) else [state]
    length, batch = inputs.shape[1 if batch_first else 0], inputs.shape[0 if batch_first else 1]
    private.check(states[0].shape[1] == batch)
    outputs = inputs.new_empty(length, batch, states[0].shape[2] * (2 if bidirectional else 1))
    finals = (each.new_empty(each.shape) for each in states)
    return (outputs.transpose(0, 1) if batch_first else outputs, *finals)


@contextlib.contextmanager
def recurrent_layers_of_any_length() -> Iterator[None]:
    aten = torch.ops.aten
    with contextlib.ExitStack() as stack:
        for op in aten.lstm.input, aten.gru.input, aten.rnn_tanh.input, aten.rnn_relu.input:
            stack.enter_context(private.python_kernel(op, functools.partial(_results, op)))
        yield
