"""Brings the fallback nodes of stored models to the form that the runtime library runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import onnx

FALLBACK_DOMAIN = "org.pytorch.aten"


def _respell_inputs(node: onnx.NodeProto, lists: Mapping[str, Sequence[str]]) -> None:
    labelled = [
        (f"{position}[]" if name in lists else str(position), item)
        for position, name in enumerate(node.input)
        for item in lists.get(name, [name])
    ]
    node.input[:] = [item for _, item in labelled if item]
    labels = ",".join(label if item else f"{label}=None" for label, item in labelled)
    node.attribute.append(onnx.helper.make_attribute("arguments", labels))


def migrate(graph: onnx.GraphProto, outer: Mapping[str, Sequence[str]] | None = None) -> bool:
    """Tell whether anything had to change.

    ONNX Runtime gives a custom op no sequence and no empty name as an input, and wants a type for
    each named output, which a result of None lacks.
    """
    lists, changed = dict(outer or {}), False
    typed = {"", *(value.name for value in (*graph.value_info, *graph.output))}
    for node in graph.node:
        if node.op_type == "SequenceConstruct":
            lists[node.output[0]] = node.input
        for attribute in node.attribute:
            changed |= attribute.HasField("g") and migrate(attribute.g, lists)
        if node.domain != FALLBACK_DOMAIN:
            continue
        if any(not name or name in lists for name in node.input):
            _respell_inputs(node, lists)
            changed = True
        if not typed.issuperset(node.output):
            node.output[:] = [name if name in typed else "" for name in node.output]
            changed = True
    return changed
