"""The modes that a model is captured and compared in."""

from __future__ import annotations

import contextlib
import getpass
import os
import threading
from collections.abc import Iterator
from typing import Any

import torch

from opweave._torch import private

# A capture changes state of torch that all threads share.
_LOCK = threading.RLock()


@contextlib.contextmanager
def _user_name() -> Iterator[None]:
    """Parts of torch name their cache folders after the user, and fail for a uid with no name."""
    try:
        getpass.getuser()
    except (KeyError, OSError):
        os.environ["USER"] = f"uid{os.getuid()}"
        try:
            yield
        finally:
            del os.environ["USER"]
    else:
        yield


@contextlib.contextmanager
def exporting(model: Any, training: bool | None) -> Iterator[None]:
    """What a model sees while it is captured, or run for comparison. None keeps its mode."""
    with _LOCK, _user_name(), private.in_onnx_export(), _mode(model, training):
        yield


@contextlib.contextmanager
def _mode(model: Any, training: bool | None) -> Iterator[None]:
    if training is None or not isinstance(model, torch.nn.Module):
        yield
        return
    # A frozen TorchScript module has no mode.
    before = [(each, each.training) for each in model.modules() if hasattr(each, "training")]
    try:
        if any(was_training != training for _, was_training in before):
            try:
                model.train(training)
            except NotImplementedError:
                # A graph from torch.export has its mode baked in, whatever its flag says.
                if training:
                    raise
                for each, _ in before:
                    each.training = False
        yield
    finally:
        for each, was_training in before:
            each.training = was_training
