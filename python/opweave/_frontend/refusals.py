"""Errors that more than one front end raises."""

from __future__ import annotations

from typing import Any

import torch

from opweave.errors import CaptureError, UsageError


def not_inlined(function: Any) -> CaptureError:
    return CaptureError(
        f"the autograd function {function.__name__} has no symbolic method\n"
        "  help: give it one, or leave autograd_inlining=True to export its forward"
    )


def require_torchscript(task: str, other_way: str) -> None:
    if not hasattr(torch.jit, "trace"):
        raise UsageError(
            f"{task} needs TorchScript, which torch {torch.__version__} no longer has\n"
            f"  help: {other_way}, or use torch 2.15 or older"
        )
