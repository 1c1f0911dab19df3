"""Records an nn.Module with torch.export."""

from __future__ import annotations

import contextlib
import fnmatch
from collections.abc import Sequence
from typing import Any

import torch

from opweave._exported.autograd import symbolic_functions_kept
from opweave._exported.batch_norm import quick_batch_norms
from opweave._exported.recurrent import recurrent_layers_of_any_length
from opweave._frontend.names import class_name
from opweave._frontend.sample import Sample
from opweave._torch import private
from opweave.errors import CaptureError, Error, warn


def _matching_modules(model: torch.nn.Module, patterns: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        path
        for path, module in (model.named_modules() if patterns else ())
        if path and any(fnmatch.fnmatchcase(class_name(type(module)), each) for each in patterns)
    )


def _export(model: torch.nn.Module, sample: Sample, shapes: Any, **options: Any) -> Any:
    from torch.export.dynamic_shapes import refine_dynamic_shapes_from_suggested_fixes

    try:
        return torch.export.export(model, *sample.arguments(), dynamic_shapes=shapes, **options)
    except private.UserError as error:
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
                    stack.enter_context(private.sizes_of_one_kept_open())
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
