"""Brings the fallback nodes of stored models to the form that the runtime library runs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import onnx
import torch

from opweave._runtime.sequences import packing_nodes, unpacking_twin
from opweave._torch import private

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


def _pack_sequences(
    node: onnx.NodeProto, lists: dict[str, Sequence[str]], constants: set[str]
) -> list[onnx.NodeProto]:
    """Those whose items are not known. Gives the nodes that must come first."""
    named = {each.name: each for each in node.attribute}
    namespace, _, name = named["operator"].s.decode().rpartition("::")
    packet = getattr(getattr(torch.ops, namespace or "aten"), name, None)
    overload = named["overload_name"].s.decode() if "overload_name" in named else ""
    op = getattr(packet, overload or "default", None)
    if op is None or "arguments" in named:
        return []
    formals = private.schema(op).arguments
    # An empty list is a constant vector.
    positions = tuple(
        position
        for position, (formal, given) in enumerate(zip(formals, node.input, strict=False))
        if "List[" in str(formal.type) and "Tensor" in str(formal.type)
        if given and given not in lists and given not in constants
    )
    first = []
    for position in positions:
        prefix = f"{node.output[0]}.packed_{position}."
        nodes, lists[prefix] = packing_nodes(node.input[position], prefix)
        node.input[position] = prefix
        first += nodes
    if positions:
        named["operator"].s = unpacking_twin(op, positions).encode()
        named.get("overload_name", onnx.AttributeProto()).s = b""
    return first


def migrate(
    graph: onnx.GraphProto,
    outer: Mapping[str, Sequence[str]] | None = None,
    outer_constants: Collection[str] = (),
) -> bool:
    """Tell whether anything had to change.

    ONNX Runtime gives a custom op no sequence and no empty name as an input, and wants a type for
    each named output, which a result of None lacks.
    """
    lists, changed = dict(outer or {}), False
    typed = {"", *(value.name for value in (*graph.value_info, *graph.output))}
    constants = {*outer_constants, *(each.name for each in graph.initializer)}
    insertions = []
    for index, node in enumerate(graph.node):
        constants.update(node.output if node.op_type == "Constant" else ())
        if node.op_type == "SequenceConstruct":
            lists[node.output[0]] = node.input
        for attribute in node.attribute:
            changed |= attribute.HasField("g") and migrate(attribute.g, lists, constants)
        if node.domain != FALLBACK_DOMAIN:
            continue
        insertions += [(index, each) for each in _pack_sequences(node, lists, constants)]
        if any(not name or name in lists for name in node.input):
            _respell_inputs(node, lists)
            changed = True
        if not typed.issuperset(node.output):
            node.output[:] = [name if name in typed else "" for name in node.output]
            changed = True
    for index, node in reversed(insertions):
        graph.node.insert(index, node)
    return changed
