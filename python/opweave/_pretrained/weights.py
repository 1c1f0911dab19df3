"""Keeps a model's weights out of memory.

A checkpoint is seldom what the model holds: transformers widens, renames, stacks and splits its
tensors. So each parameter goes to a scratch file as soon as it is made, and is mapped from there.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn.modules import module as modules

from opweave import _core
from opweave._torch.patching import patched

_SMALLEST_BYTES = 1 << 18


def _move_to_file(parameter: torch.Tensor, folder: Path) -> None:
    with tempfile.NamedTemporaryFile(dir=folder) as file:
        file.write(parameter.detach().contiguous().view(-1).view(torch.uint8).numpy().data)
        file.flush()
        mapped = torch.from_file(file.name, True, parameter.numel(), dtype=parameter.dtype)
    parameter.data = mapped.view(parameter.shape)


@contextlib.contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


@contextlib.contextmanager
def loading_into_files(folder: Path) -> Iterator[None]:
    """The files have no names, so they end with the model or the process."""
    from safetensors import safe_open
    from transformers import modeling_utils

    thread = threading.get_ident()

    def move(_module: torch.nn.Module, _name: str, parameter: torch.Tensor) -> None:
        if (
            threading.get_ident() == thread
            and type(parameter) is torch.nn.Parameter
            and parameter.is_cpu
            and parameter.nbytes >= _SMALLEST_BYTES
            and parameter.untyped_storage().filename is None
        ):
            _move_to_file(parameter, folder)

    def open_unmapped(*args: Any, **kwargs: Any) -> Any:
        return safe_open(*args, **kwargs | {"backend": "pread"})

    with (
        # Otherwise threads read ahead without bound.
        _variable("HF_DEACTIVATE_ASYNC_LOAD", "1"),
        patched(modeling_utils, "safe_open", open_unmapped),
        modules.register_module_parameter_registration_hook(move),
    ):
        yield


@contextlib.contextmanager
def running_eagerly(model: torch.nn.Module) -> Iterator[None]:
    """Each module gives back the memory of its weights when it returns."""

    def release(module: torch.nn.Module, *_: Any) -> None:
        for parameter in module.parameters(recurse=False):
            _core.Storage(parameter.untyped_storage()).release_pages()

    with torch.no_grad(), contextlib.ExitStack() as hooks:
        for module in model.modules():
            hooks.enter_context(module.register_forward_hook(release))
        yield
