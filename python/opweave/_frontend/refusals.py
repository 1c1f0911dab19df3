"""Errors that more than one front end raises."""

from __future__ import annotations

from typing import Any

from opweave.errors import CaptureError


def not_inlined(function: Any) -> CaptureError:
    return CaptureError(
        f"the autograd function {function.__name__} has no symbolic method\n"
        "  help: give it one, or leave autograd_inlining=True to export its forward"
    )
