"""Records an nn.Module with torch.export."""

from __future__ import annotations

import contextlib
import fnmatch
import getpass
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.onnx._internal.exporter import _flags

from opweave._autograd import symbolic_functions_kept
from opweave._batch_norm import quick_batch_norms
from opweave._patching import patched
from opweave._recurrent import recurrent_layers_of_any_length
from opweave._source import Sample
from opweave.errors import CaptureError, Error, warn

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
    with _LOCK, _user_name(), patched(_flags, "_is_onnx_exporting", True), mode(model, training):
        yield


@contextlib.contextmanager
def mode(model: Any, training: bool | None) -> Iterator[None]:
    if training is None or not isinstance(model, torch.nn.Module):
        yield
        return
    # A frozen TorchScript module has no mode.
    before = [(each, each.training) for each in model.modules() if hasattr(each, "training")]
    try:
        if any(was_training != training for _, was_training in before):
            model.train(training)
        yield
    finally:
        for each, was_training in before:
            each.training = was_training


def with_distinct_tensors(sample: Sample) -> Sample:
    """PyTorch would record one tensor that is given twice as a single input."""
    seen: set[int] = set()
    leaves = []
    for leaf in sample.leaves:
        leaves.append(leaf.clone() if isinstance(leaf, torch.Tensor) and id(leaf) in seen else leaf)
        seen.add(id(leaf))
    return Sample(leaves, sample.spec)


def class_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _matching_modules(model: torch.nn.Module, patterns: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        path
        for path, module in (model.named_modules() if patterns else ())
        if path and any(fnmatch.fnmatchcase(class_name(type(module)), each) for each in patterns)
    )


def _export(model: torch.nn.Module, sample: Sample, shapes: Any, **options: Any) -> Any:
    from torch._dynamo.exc import UserError
    from torch.export.dynamic_shapes import refine_dynamic_shapes_from_suggested_fixes

    try:
        return torch.export.export(model, *sample.arguments(), dynamic_shapes=shapes, **options)
    except UserError as error:
        _, found, fixes = error.msg.partition("Suggested fixes:")
        if not found:
            raise
        refined = refine_dynamic_shapes_from_suggested_fixes(error.msg, shapes)
    exported = torch.export.export(model, *sample.arguments(), dynamic_shapes=refined, **options)
    fixes = "; ".join(line.strip() for line in fixes.strip().split("\n\n")[0].splitlines())
    warn(f"the model does not take every size that dynamic_shapes allows; it holds for {fixes}")
    return exported


def capture(
    model: torch.nn.Module,
    sample: Sample,
    shapes: Any,
    *,
    has_dynamic_ones: bool,
    module_patterns: Sequence[str],
    inline_autograd: bool,
) -> torch.export.ExportedProgram:
    """`has_dynamic_ones` says that a dynamic axis has the size 0 or 1 in the sample."""
    from torch.fx.experimental import _config

    options = {
        "preserve_module_call_signature": _matching_modules(model, module_patterns),
        "prefer_deferred_runtime_asserts_over_guards": True,
    }
    failures: list[Exception] = []
    for strict in (False, True):
        try:
            with contextlib.ExitStack() as stack:
                stack.enter_context(recurrent_layers_of_any_length())
                stack.enter_context(quick_batch_norms())
                if has_dynamic_ones:
                    stack.enter_context(_config.patch(backed_size_oblivious=True))  # type: ignore[attr-defined]
                if not strict:
                    stack.enter_context(symbolic_functions_kept(inline_others=inline_autograd))
                exported: torch.export.ExportedProgram = _export(
                    model, sample, shapes, strict=strict, **options
                )
                return exported
        except Error:
            raise
        except Exception as error:
            failures.append(error)
    raise CaptureError(
        f"torch.export cannot capture the model: {type(failures[0]).__name__}: {failures[0]}\n"
        "  help: change the line that the traceback above names, or trace with dynamo=False"
    ) from failures[0]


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
