"""Steps that say for themselves what they are in ONNX."""

from __future__ import annotations

import operator
from collections.abc import Callable

from opweave._direct.facts import facts_of
from opweave._direct.tape import Step, Value, arguments, operands
from opweave._translations.plugin import Handler

_NAMESPACES = "onnx::", "onnx_symbolic::", "opweave::"


def placed_translation(step: Step, is_used: Callable[[Value], bool]) -> tuple[str, Handler] | None:
    """A name for the op, and what translates it from the step's operands, each given once."""
    if not facts_of(step.op).name.startswith(_NAMESPACES):
        return None
    from torch import fx

    from opweave._exported import placed

    graph = fx.Graph()
    inputs = {value: graph.placeholder("operand") for value in dict.fromkeys(operands(step))}
    args, kwargs = arguments(step, inputs.get)
    node = graph.call_function(step.op, tuple(args), kwargs)
    if type(step.results) is list:
        used = [index for index, each in enumerate(step.results) if is_used(each)]
        graph.output([graph.call_function(operator.getitem, (node, index)) for index in used])
    return placed.placed_translation(node)
