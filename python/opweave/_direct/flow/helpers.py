"""Built-ins as plain loops. They are rewritten like a model's code, and so become Loops."""

from __future__ import annotations

from typing import Any


def to_list(items: Any) -> Any:
    return [item for item in items]  # noqa: C416


def total(items: Any, start: Any) -> Any:
    for item in items:
        start = start + item
    return start


def extreme(items: Any, choose: Any) -> Any:
    best = items[0]
    for item in items[1:]:
        best = choose(best, item)
    return best
