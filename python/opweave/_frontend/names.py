"""The names that the core knows classes, inputs and results by."""

from __future__ import annotations

from opweave._torch import private
from opweave._torch.private import pytree


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def path_name(path: pytree.KeyPath) -> str:
    """For a leaf of the arguments, from its parameter and the keys that lead to it."""
    return "_".join(str(key).strip(".[]'") for key in path)


def output_names(spec: pytree.TreeSpec, prefix: str = "") -> list[str]:
    """For each leaf, the keys and fields that lead to it."""
    if spec.is_leaf():
        return [prefix]
    keys = getattr(spec.context, "_fields", spec.context)
    if isinstance(keys, list) and keys and isinstance(keys[0], list):  # of a dataclass
        keys = keys[0]
    if not isinstance(keys, list | tuple) or len(keys) != spec.num_children:
        keys = range(spec.num_children) if prefix else [""] * spec.num_children
    names = [f"{prefix}_{key}" if prefix else str(key) for key in keys]
    parts = zip(private.children(spec), names, strict=True)
    return [each for part, name in parts for each in output_names(part, name)]
