"""Keeps a model as it is while it runs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch


@contextlib.contextmanager
def state_kept(model: Any) -> Iterator[None]:
    """Undoes what running the model does to its buffers."""
    modules = model.modules() if isinstance(model, torch.nn.Module) else ()
    saved = [
        (module, name, buffer, buffer.clone())
        for module in modules
        for name, buffer in module.named_buffers(recurse=False)
    ]
    try:
        yield
    finally:
        for module, name, buffer, copy in saved:
            if getattr(module, name) is not buffer:
                setattr(module, name, buffer)
            if not buffer.is_meta and not torch.equal(buffer, copy):
                with torch.no_grad():
                    buffer.copy_(copy)
