"""Bounds an int that is a position along an axis, as `argmax` and `nonzero` give them."""

from __future__ import annotations

from opweave._direct.facts import facts_of
from opweave._direct.tape import Extent, Operator, Step, Type, Value

# Ops that pass on elements of their first argument, and ops that give positions in it. A number
# says that only this one of their results does so.
_PICKS: dict[str, int | None] = dict.fromkeys(
    "item select slice index unbind squeeze unsqueeze view reshape flatten clone".split()  # noqa: SIM905
) | {"_unique2": 0}
_FINDS: dict[str, int | None] = dict.fromkeys(
    ("nonzero", "nonzero_numpy", "argwhere", "argmax", "argmin", "argsort")
) | dict.fromkeys(("max", "min", "topk", "sort"), 1)


def _is_among(ops: dict[str, int | None], step: Step, result: Value) -> bool:
    name = facts_of(step.op).base
    if name not in ops:
        return False
    place = ops[name]
    return place is None or (type(step.results) is list and step.results[place] is result)


def bounding_sizes(value: Value) -> tuple[Extent, ...]:
    """The value lies below one of these sizes, unless it was written to. Empty if unknown."""
    while (step := value.step) is not None and type(step.op) is not Operator and step.args:
        source = step.args[0]
        if type(source) is not Value or type(source.type) is not Type:
            break
        if _is_among(_PICKS, step, value):
            value = source
            continue
        sizes = source.type.sizes
        if not sizes or not _is_among(_FINDS, step, value):
            break
        facts = facts_of(step.op)
        dim = facts.argument(step, "dim")
        if type(dim) is int:
            return (sizes[dim],)
        # `argmax` without a dim counts through all axes.
        return sizes if "dim" not in facts.parameters or len(sizes) == 1 else ()
    return ()
