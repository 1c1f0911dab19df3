"""Turns a model, its example and its dynamic axes into a captured model, by the right front end."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

from opweave import _core
from opweave._conversion.settings import Settings
from opweave._frontend import axes as dynamic
from opweave._frontend.captured import CapturedModel
from opweave._frontend.eager import Eager, agree
from opweave._frontend.forgotten import refuse_forgotten_state
from opweave._frontend.modes import exporting
from opweave._frontend.sample import Sample
from opweave._frontend.surroundings import Surroundings
from opweave._torch.patching import collection_paused
from opweave.errors import CaptureError, warn

# Each front end is imported when it is used: torch.export's brings sympy, which takes long.
if TYPE_CHECKING:
    from opweave._direct.capture import Capture
    from opweave._exported.captured import ExportedModel


def _binds(signature: inspect.Signature, args: Any, kwargs: Any) -> bool:
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def make_sample(signature: inspect.Signature, args: Any, kwargs: Any) -> Sample:
    """As in torch.onnx.export, a dict at the end of `args` holds keyword arguments."""
    args = tuple(args) if isinstance(args, tuple | list) else () if args is None else (args,)
    kwargs = kwargs or {}
    if not kwargs and args and isinstance(args[-1], dict):
        keywords = all(isinstance(key, str) for key in args[-1])
        if keywords and _binds(signature, args[:-1], args[-1]):
            args, kwargs = args[:-1], args[-1]
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"args and kwargs do not fit the model's forward: {error}") from None
    return Sample.of(args, kwargs).with_distinct_tensors()


def _signature_of_program(captured: ExportedModel, shapes: Any) -> inspect.Signature:
    args, kwargs = captured.example.arguments()
    recorded = captured.exported_program.module_call_graph[0].signature
    names = (recorded and recorded.forward_arg_names) or [f"arg{i}" for i in range(len(args))]
    names = [*names[: len(args)], *kwargs]
    # A forward(*args) has its arguments recorded one by one, but its shapes in one tuple.
    if isinstance(shapes, list | tuple) and len(shapes) == 1 and names[0].endswith("_0"):
        return inspect.Signature([inspect.Parameter("args", inspect.Parameter.VAR_POSITIONAL)])
    return inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
    )


def _renamed(inputs: dict[int, str], names: Sequence[str]) -> dict[int, str]:
    return inputs | dict(zip(inputs, names, strict=False))


def _warn_of_narrowed_axes(captured: ExportedModel, axes: dynamic.Axes, narrowed: str) -> None:
    if narrowed:
        warn(
            f"the model does not take every size that dynamic_shapes allows; "
            f"it holds for {narrowed}"
        )
        return
    for (leaf, axis), declared in axes.items():
        if declared != torch.export.Dim.AUTO and not captured.is_dynamic(leaf, axis):
            warn(
                f"axis {axis} of '{captured.inputs[leaf]}' is fixed at "
                f"{captured.example.leaves[leaf].shape[axis]}, because the model treats that size "
                "apart from others\n  help: for the other sizes, give an example with one of them"
            )


def _is_faithful(captured: ExportedModel) -> bool:
    """What the direct capture refuses, torch.export may freeze or drop in silence."""
    sample = captured.example.varied()
    try:
        expected = captured.eager.run(sample)
    except Exception:
        return True  # PyTorch has no result, or the weights have no data.
    try:
        return agree(Eager(captured.exported_program.module()).run(sample), expected)
    except Exception:
        return False


def _require_kept_state(
    settings: Settings,
    eager: Eager,
    sample: Sample,
    loose: set[str] | None,
    surroundings: Surroundings,
) -> None:
    if settings.expose_state is False:
        surroundings.undo()
    else:
        refuse_forgotten_state(eager, sample, loose, surroundings)


def _weight_names(model: Any, names: Sequence[str]) -> dict[str, str]:
    """With dynamo=False, the names beyond those of the inputs go to the weights."""
    weights = list(model.state_dict()) if names and isinstance(model, torch.nn.Module) else []
    return dict(zip(weights, names, strict=False))


def _module_patterns(settings: Settings) -> list[str]:
    """The classes of the modules whose calls must keep their boundaries."""
    patterns = list(settings.function_modules)
    if settings.plugins or settings.target:
        patterns += _core.module_class_patterns(settings.options())
    return patterns


@dataclasses.dataclass(frozen=True)
class Recorder:
    """A model with its example, and how it is to be captured."""

    model: Any
    args: Any
    kwargs: Any
    dynamic_shapes: Any
    dynamic_axes: dynamic.DynamicAxes
    # Whether the arguments are read as by the TorchScript exporter.
    classic: bool
    training: bool | None
    inline_autograd: bool
    capture: str

    def record(self, settings: Settings, earlier: Any = None) -> tuple[CapturedModel, Settings]:
        """Returns `settings` with the names of the axes and the weights.

        `earlier` is a captured model that has learnt from its errors.
        """
        with exporting(self.model, self.training):
            if isinstance(self.model, torch.export.ExportedProgram):
                captured, axes = self._as_given(settings)
            elif isinstance(self.model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
                captured, axes = self._torchscript(settings)
            elif self.capture == "export":
                captured, axes = self._exported(settings)
            else:
                captured, axes = self._direct(settings, earlier)
        count = len(captured.inputs)
        names = _weight_names(self.model, settings.input_names[count:] if self.classic else ())
        if names and len(settings.input_names) == count + len(names):
            input_names = settings.input_names[:count]
            settings = dataclasses.replace(settings, input_names=input_names, weight_names=names)
        positions = {leaf: str(position) for position, leaf in enumerate(captured.inputs)}
        input_axes = [
            (positions[leaf], axis, name)
            for (leaf, axis), declared in axes.items()
            if (name := dynamic.axis_name(declared)) and captured.is_dynamic(leaf, axis)
        ]
        output_axes = [
            (output, axis, name)
            for output in settings.output_names
            for axis, name in dynamic.named_axes(self.dynamic_axes, output).items()
        ]
        return captured, dataclasses.replace(
            settings, input_axes=input_axes, output_axes=output_axes
        )

    def _declared_axes(
        self,
        signature: inspect.Signature,
        sample: Sample,
        inputs: dict[int, str],
        shapes: Any,
        settings: Settings,
    ) -> dynamic.Axes:
        inputs = _renamed(inputs, settings.input_names)
        axes = dynamic.from_dynamic_axes(sample, inputs, settings.output_names, self.dynamic_axes)
        if shapes is None:
            return axes
        declared = dynamic.from_dynamic_shapes(signature, sample, shapes)
        if axes.keys() - declared.keys():
            warn("dynamic_shapes takes precedence, so some axes of dynamic_axes are left static")
        return {
            key: axes.get(key, each) if not dynamic.axis_name(each) else each
            for key, each in declared.items()
        }

    def _as_given(self, settings: Settings) -> tuple[CapturedModel, dynamic.Axes]:
        from opweave._exported.captured import ExportedModel

        captured = ExportedModel(self.model)
        if self.kwargs or isinstance(self.args, torch.Tensor) or self.args:
            args = (self.args,) if isinstance(self.args, torch.Tensor) else self.args or ()
            captured.example = captured.example.like(args, self.kwargs or {})
        shapes = self.dynamic_shapes or None
        signature = _signature_of_program(captured, shapes)
        axes = self._declared_axes(signature, captured.example, captured.inputs, shapes, settings)
        for (leaf, axis), declared in axes.items():
            if declared != torch.export.Dim.AUTO and not captured.is_dynamic(leaf, axis):
                raise ValueError(
                    f"axis {axis} of '{captured.inputs[leaf]}' is static in the ExportedProgram, "
                    "and cannot be made dynamic; give dynamic_shapes to torch.export.export"
                )
        return captured, captured.named_axes | axes

    def _direct(self, settings: Settings, earlier: Any) -> tuple[CapturedModel, dynamic.Axes]:
        with collection_paused():
            from opweave._direct.captured import DirectModel
            from opweave._direct.containers import OpenEager
            from opweave._direct.review import refuse_state_of_other_paths

        capture = None
        try:
            capture = self._capture(settings) if earlier is None else earlier.capture
            with collection_paused():
                run = capture.run()
        except CaptureError as error:
            if self.capture != "auto":
                raise
            if capture is not None:
                capture.surroundings.undo()
            if (other := self._in_place_of_direct(settings, error)) is None:
                raise
            return other
        eager = OpenEager(self.model, self.training, run.unheld_tensors)
        _require_kept_state(settings, eager, run.request.sample, run.loose, capture.surroundings)
        if settings.expose_state is not False:
            refuse_state_of_other_paths(run, eager, capture.surroundings)

        def export() -> Any:
            return dataclasses.replace(self, capture="export").record(settings)[0].exported_program

        model = DirectModel(capture, run, eager, export, inline_autograd=self.inline_autograd)
        return model, capture.declared

    def _capture(self, settings: Settings) -> Capture:
        from opweave._direct.capture import Capture
        from opweave._direct.containers import OpenSample, boxed
        from opweave._direct.run import Request

        signature = inspect.signature(self.model.forward)
        given = make_sample(signature, self._arguments(signature), self.kwargs)
        opened = Sample.of(*boxed(given.arguments())).with_distinct_tensors()
        sample = OpenSample(opened.leaves, opened.spec)
        shapes = dynamic.by_parameter(signature, sample, self._shapes(given), settings.input_names)
        names = dynamic.default_input_names(signature, sample)
        ints = dynamic.dynamic_ints(signature, sample, shapes)
        inputs = {
            i: n for i, n in enumerate(names) if torch.is_tensor(sample.leaves[i]) or i in ints
        }
        axes = self._declared_axes(signature, sample, inputs, shapes, settings)
        if shapes is not None:
            dynamic.require_all_found(shapes, len(axes) + len(ints))
        has_rows = bool(_module_patterns(settings))
        request = Request(self.model, sample, inputs, Settings().options(), has_rows, ints)
        request = dataclasses.replace(request, exposes_inputs=settings.expose_state is True)
        return Capture(request, axes, inline_autograd=self.inline_autograd)

    def _in_place_of_direct(
        self, settings: Settings, error: CaptureError
    ) -> tuple[CapturedModel, dynamic.Axes] | None:
        """What torch.export captures. If that is no better, `error` stops pointing to it."""
        from opweave._direct.recorder import WAY_OUT

        with contextlib.suppress(CaptureError):
            captured, axes = self._exported(settings)
            if _is_faithful(captured):
                reason = str(error).splitlines()[0]
                captured.notes = [("captured-by-export", f"torch.export is used, since {reason}")]
                return captured, axes
        help_ = "help: change that line, which torch.export cannot capture either"
        error.args = (str(error).replace(WAY_OUT, help_),)
        return None

    def _exported(self, settings: Settings) -> tuple[ExportedModel, dynamic.Axes]:
        from opweave._exported.capture import capture
        from opweave._exported.captured import ExportedModel
        from opweave._exported.small_examples import capture_for_all_sizes

        signature = inspect.signature(self.model.forward)
        sample = make_sample(signature, self._arguments(signature), self.kwargs)
        shapes = dynamic.by_parameter(signature, sample, self._shapes(sample), settings.input_names)
        names = dynamic.default_input_names(signature, sample) if self.dynamic_axes else []
        inputs = {i: n for i, n in enumerate(names) if isinstance(sample.leaves[i], torch.Tensor)}
        axes = self._declared_axes(signature, sample, inputs, shapes, settings)
        if shapes is None and axes:
            shapes = dynamic.to_dynamic_shapes(signature, sample, axes)
        patterns, surroundings = _module_patterns(settings), Surroundings(self.model)

        def capture_on(sample: Sample, has_dynamic_ones: bool) -> Any:
            surroundings.undo()
            return capture(
                self.model,
                sample,
                has_dynamic_ones=has_dynamic_ones,
                shapes=dynamic.without_names(shapes),
                module_patterns=patterns,
                inline_autograd=self.inline_autograd,
            )

        result = capture_for_all_sizes(capture_on, Eager(self.model, self.training), sample, axes)
        eager = Eager(self.model, self.training, list(result.program.constants.values()))
        _require_kept_state(settings, eager, sample, result.loose_state, surroundings)
        bounded = {key for key, declared in axes.items() if dynamic.is_bounded(declared)}
        captured = ExportedModel(result.program, eager, sample, bounded)
        captured.name_axes(axes)
        _warn_of_narrowed_axes(captured, axes, result.narrowed)
        return captured, axes

    def _torchscript(self, settings: Settings) -> tuple[CapturedModel, dynamic.Axes]:
        from opweave._script.captured import ScriptedModel, script_signature

        if torch.get_default_dtype() != torch.float32:
            raise CaptureError(
                f"the default dtype is {torch.get_default_dtype()}, and TorchScript does not "
                "record which results take that\n  help: export the plain module"
            )
        signature = script_signature(self.model)
        sample = make_sample(signature, self.args, self.kwargs)
        # A script keeps its own parameters that are numbers.
        args, kwargs = sample.marked()
        numbers = [leaf for leaf in (*args, *kwargs.values()) if isinstance(leaf, int)]
        inputs = {
            leaf: name
            for leaf, name in enumerate(dynamic.default_input_names(signature, sample))
            if isinstance(sample.leaves[leaf], torch.Tensor)
            or (leaf in numbers and type(sample.leaves[leaf]) in (bool, int, float))
        }
        axes = self._declared_axes(signature, sample, inputs, self._shapes(sample), settings)
        eager = Eager(self.model, self.training)
        return ScriptedModel(self.model, eager, sample, inputs, axes, self.inline_autograd), axes

    def _arguments(self, signature: inspect.Signature) -> Any:
        """The tracer of torch.onnx takes a list for one argument."""
        is_list = self.classic and isinstance(self.args, list)
        is_one = is_list and _binds(signature, [self.args], self.kwargs or {})
        return (self.args,) if is_one else self.args

    def _shapes(self, sample: Sample) -> Any:
        if hasattr(
            self.dynamic_shapes, "dynamic_shapes"
        ):  # a ShapesCollection, or AdditionalInputs
            return self.dynamic_shapes.dynamic_shapes(self.model, *sample.arguments())
        return self.dynamic_shapes or None
