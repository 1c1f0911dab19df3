"""Built-ins as plain loops. They are rewritten like a model's code, and so become Loops."""

from __future__ import annotations

from typing import Any


def to_list(items: Any) -> Any:
    return [item for item in items]  # noqa: C416


def folded(items: Any, function: Any, result: Any) -> Any:
    for item in items:
        result = function(result, item)
    return result


def padded(items: Any, pad: Any, value: float) -> Any:
    """To the length of the longest."""
    longest = max([len(item) for item in items])
    return [pad(x, (0, 0) * (x.ndim - 1) + (0, longest - len(x)), value=value) for x in items]
