"""`opweave.export`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import torch
from torch.onnx import OperatorExportTypes, TrainingMode

from opweave import _core
from opweave._conversion.converter import convert, pass_on_warnings
from opweave._conversion.program import Program, weights_mode
from opweave._conversion.settings import Settings
from opweave._export.arguments import check_types
from opweave._export.artifacts import Artifacts
from opweave._export.recorder import Recorder
from opweave._frontend.axes import DynamicAxes
from opweave._frontend.captured import CapturedModel
from opweave._frontend.names import class_name
from opweave._script.registered import registered_table
from opweave._translations.table import read_table
from opweave._verification.verify import verify as verify_program
from opweave.errors import ConversionError, warn

_EXPORTABLE: Any = getattr(torch.onnx, "ExportableModule", ())  # torch 2.9 has none
_REPORT_ENDINGS = (".html", ".json", ".sarif")


def _fallback(fallback: str | bool | None, export_type: OperatorExportTypes | None) -> str:
    # In torch 2.9's export, a bool says whether to try a second exporter, as capture="auto" does.
    fallback = None if isinstance(fallback, bool) else fallback
    if fallback not in (None, "aten"):
        raise ValueError(f'fallback must be "aten" or None, not {fallback!r}')
    if export_type not in (None, OperatorExportTypes.ONNX, OperatorExportTypes.ONNX_ATEN_FALLBACK):
        raise ValueError(
            f"operator_export_type={export_type} is not supported; ONNX_ATEN_FALLBACK keeps the "
            "ops that have no translation as ATen nodes, and a plugin can give them any other form"
        )
    return "aten" if export_type == OperatorExportTypes.ONNX_ATEN_FALLBACK else fallback or ""


def _training(model: Any, training: TrainingMode | None, classic: bool) -> bool | None:
    """The mode to put the model in, or None to leave it."""
    if training is None and not classic and getattr(model, "training", False):
        warn("the model is in training mode; call model.eval() first, unless that is intended")
    if isinstance(model, torch.export.ExportedProgram) and training == TrainingMode.TRAINING:
        raise ValueError("training cannot change an ExportedProgram; set the mode before capture")
    if training == TrainingMode.PRESERVE or (training is None and not classic):
        return None
    return training == TrainingMode.TRAINING


def _function_modules(model: Any, wanted: bool | Collection[type]) -> list[str]:
    if isinstance(wanted, bool):
        return ["*"] if wanted else []
    present = map(type, model.modules()) if isinstance(model, torch.nn.Module) else wanted
    return sorted({class_name(kind) for kind in present if issubclass(kind, tuple(wanted))})


def _add_notes(captured: CapturedModel, report: _core.Report) -> None:
    for code, message in captured.notes:
        report._add_note(code, message, None)


def export(
    model: torch.nn.Module | torch.export.ExportedProgram | torch.jit.ScriptFunction[Any, Any],
    args: Any = (),
    f: str | os.PathLike[str] | IO[bytes] | None = None,
    *,
    kwargs: dict[str, Any] | None = None,
    verbose: bool | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamo: bool = True,
    external_data: bool | None = None,
    dynamic_shapes: Any = None,
    custom_translation_table: Mapping[Any, Callable[..., Any]] | None = None,
    report: bool | str | os.PathLike[str] = False,
    optimize: bool = True,
    verify: bool = False,
    profile: bool = False,
    dump_exported_program: bool = False,
    artifacts_dir: str | os.PathLike[str] = ".",
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    dynamic_axes: DynamicAxes | None = None,
    training: TrainingMode | None = None,
    operator_export_type: OperatorExportTypes | None = OperatorExportTypes.ONNX,
    do_constant_folding: bool = True,
    custom_opsets: Mapping[str, int] | None = None,
    export_modules_as_functions: bool | Collection[type[torch.nn.Module]] = False,
    autograd_inlining: bool = True,
    plugins: Sequence[str | os.PathLike[str]] | None = (),
    target: str | os.PathLike[str] | None = None,
    passes: Sequence[str] | None = (),
    fallback: str | bool | None = None,
    expose_state: bool | None = None,
    assume_finite: bool = False,
    checks: bool = True,
    capture: str = "auto",
) -> Program:
    """Convert a model to ONNX, and write it to `f` if that is given.

    The arguments are those of `torch.onnx.export`; docs/python.md describes each. These are new:

    Args:
        plugins: Names or folders of plugins whose overrides, patterns and modules apply.
        target: The name or folder of a plugin that describes the runtime or the hardware.
        passes: Passes to run after the target's own, each as "NAME" or "NAME:KEY=VALUE,...";
            see docs/passes.md.
        fallback: "aten" keeps each op that has no translation as an ATen node.
        expose_state: By default, state becomes inputs with its present values as their defaults,
            and outputs. True makes all that the model writes inputs without defaults, and outputs.
            False starts each run afresh.
        assume_finite: Leaves out every guard for NaN and infinity.
        checks: False leaves out the nodes that stop the model where an assumption fails.
        capture: "direct" runs forward on stand-ins, and "export" uses torch.export. "auto" turns
            to the second only where the first fails; see docs/capture.md.

    Raises:
        TypeError: An argument has the wrong type.
        CaptureError: The model cannot be recorded.
        ConversionError: Some ops have no exact translation.
        UsageError: A plugin or a name is faulty, or the file cannot be written.
        VerificationError: With `verify`, the results are not those of eager PyTorch.
    """
    check_types(locals())
    if not isinstance(report, bool) and Path(report).suffix.lower() not in _REPORT_ENDINGS:
        raise ValueError(f"report must end in one of {', '.join(_REPORT_ENDINGS)}")
    if capture not in ("auto", "direct", "export"):
        raise ValueError(f'capture must be "auto", "direct" or "export", not {capture!r}')
    to_file = isinstance(f, str | os.PathLike)
    if external_data and f is not None and not to_file:
        raise ValueError("external_data=True needs f to be a path, beside which the data goes")
    if isinstance(model, _EXPORTABLE) and args == () and not kwargs:
        args, kwargs = model.example_arguments()
        input_names = input_names or model.input_names()
        output_names = output_names or model.output_names()
        dynamic_shapes = dynamic_shapes or model.dynamic_shapes()

    scripted = isinstance(model, torch.jit.ScriptModule | torch.jit.ScriptFunction)
    # Whether the defaults are those of the TorchScript exporter.
    classic = scripted or not (dynamo or isinstance(model, torch.export.ExportedProgram))
    registered = registered_table() if classic and not scripted else {}
    table, signatures = read_table({**registered, **(custom_translation_table or {})})
    settings = Settings(
        plugins=[os.fspath(plugin) for plugin in plugins or ()],
        target=os.fspath(target or ""),
        passes=list(passes or ()),
        fallback=_fallback(fallback, operator_export_type),
        opset=None if opset_version is None else int(opset_version),
        domain_versions=dict(custom_opsets or {}),
        input_names=list(input_names or ()),
        output_names=list(output_names or ()),
        weights=weights_mode(export_params, keep_initializers_as_inputs),
        expose_state=None if expose_state is None else bool(expose_state),
        assume_finite=bool(assume_finite),
        checks=bool(checks),
        optimize=bool(optimize and do_constant_folding),
        function_modules=_function_modules(model, export_modules_as_functions),
        table=table,
        table_signatures=signatures,
    )
    mode = _training(model, training, classic)
    recorder = Recorder(
        model,
        args,
        kwargs,
        dynamic_shapes,
        dynamic_axes or {},
        classic,
        mode,
        autograd_inlining,
        capture,
    )

    artifacts = Artifacts(artifacts_dir, None if verbose is None else bool(verbose))
    with artifacts.profile() if profile else contextlib.nullcontext():
        captured, named = recorder.record(settings)
        artifacts.say("captured the model")
        if dump_exported_program:
            artifacts.wrote("the captured model", captured.save(artifacts.stem()))
        while True:
            try:
                converted = convert(captured, named)
                break
            except ConversionError as error:
                if not captured.learns_from(error.report):
                    _add_notes(captured, error.report)
                    artifacts.report(report, error.report)
                    raise
            captured, named = recorder.record(settings, captured)
        artifacts.say(f"converted it to opset {converted.report.opset}")
        _add_notes(captured, converted.report)
        for each in converted.report.passes:
            artifacts.say(
                f"ran the {'lossy ' * each.is_lossy}pass {each.name} on {each.count} nodes"
            )
        artifacts.report(report, converted.report)
        pass_on_warnings(converted.report)
        program = Program(captured, named, converted)
        if verify:
            artifacts.say(f"verified it: {verify_program(program)}")
        if f is not None:
            separate = to_file and not classic if external_data is None else external_data
            program.save(f, external_data=separate)
            artifacts.say(f"wrote {f}")
    return program
