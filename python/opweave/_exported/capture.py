"""Records an nn.Module with torch.export."""

from __future__ import annotations

import contextlib
import dataclasses
import fnmatch
from collections.abc import Sequence
from typing import Any

import torch
from torch.export.dynamic_shapes import refine_dynamic_shapes_from_suggested_fixes

from opweave._exported.autograd import symbolic_functions_kept
from opweave._exported.recurrent import recurrent_layers_of_any_length
from opweave._exported.state import StateRecorder
from opweave._frontend.names import class_name
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import Snapshot
from opweave._torch import private
from opweave.errors import CaptureError, Error


def _matching_modules(model: torch.nn.Module, patterns: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        path
        for path, module in (model.named_modules() if patterns else ())
        if path and any(fnmatch.fnmatchcase(class_name(type(module)), each) for each in patterns)
    )


@dataclasses.dataclass(frozen=True)
class Capture:
    program: torch.export.ExportedProgram
    # See StateRecorder.complete.
    loose_state: set[str] | None
    # How torch.export had to narrow the ranges in `dynamic_shapes`, if it did.
    narrowed: str


def _check_constants(program: torch.export.ExportedProgram, model: torch.nn.Module) -> None:
    """Unless it is strict, torch.export loses track of what `.data` gives."""
    lost = [name for name, value in program.constants.items() if private.is_fake(value)]
    if lost and not any(map(private.is_fake, Snapshot(model).tensors.values())):
        raise RuntimeError(f"it has no data for '{lost[0]}'; use .detach() in place of .data")


def _export(
    model: torch.nn.Module, sample: Sample, shapes: Any, *, strict: bool, **options: Any
) -> Capture:
    def run(shapes: Any, narrowed: str) -> Capture:
        state = StateRecorder(model)
        with state.watching(strict=strict):
            program = torch.export.export(
                model, *sample.arguments(), dynamic_shapes=shapes, strict=strict, **options
            )
        _check_constants(program, model)
        return Capture(program, state.complete(program), narrowed)

    try:
        return run(shapes, "")
    except private.UserError as error:
        _, found, fixes = error.msg.partition("Suggested fixes:")
        if not found:
            raise
        refined = refine_dynamic_shapes_from_suggested_fixes(error.msg, shapes)
    lines = fixes.strip().split("\n\n")[0].splitlines()
    return run(refined, "; ".join(map(str.strip, lines)))


def capture(
    model: torch.nn.Module,
    sample: Sample,
    *,
    has_dynamic_ones: bool,
    shapes: Any,
    module_patterns: Sequence[str],
    inline_autograd: bool,
) -> Capture:
    """`has_dynamic_ones` says that a dynamic axis has the size 0 or 1 in the sample."""
    options = {
        "preserve_module_call_signature": _matching_modules(model, module_patterns),
        "prefer_deferred_runtime_asserts_over_guards": True,
    }
    failures: list[Exception] = []
    for strict in (False, True):
        try:
            with contextlib.ExitStack() as stack:
                stack.enter_context(recurrent_layers_of_any_length())
                if has_dynamic_ones:
                    stack.enter_context(private.sizes_of_one_kept_open())
                if not strict:
                    stack.enter_context(symbolic_functions_kept(inline_others=inline_autograd))
                try:
                    return _export(model, sample, shapes, strict=strict, **options)
                except torch.fx.proxy.TraceError:
                    # PyTorch cannot turn every guard on a float into nodes.
                    plain = options | {"prefer_deferred_runtime_asserts_over_guards": False}
                    return _export(model, sample, shapes, strict=strict, **plain)
        except Error:
            raise
        except Exception as error:
            failures.append(error)
    raise CaptureError(
        f"torch.export cannot capture the model: {type(failures[0]).__name__}: {failures[0]}\n"
        "  help: change the line that the traceback above names"
    ) from failures[0]
