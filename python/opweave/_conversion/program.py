"""The result of an export."""

from __future__ import annotations

import dataclasses
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import torch

from opweave import _core
from opweave._conversion.binding import bind_inputs
from opweave._conversion.converter import Converted, convert
from opweave._conversion.settings import Settings
from opweave._frontend.captured import CapturedModel
from opweave.errors import UsageError, warn

if TYPE_CHECKING:
    import onnx

    from opweave._conversion.editable import EditableModel
    from opweave._runtime.runner import Runner

# Up to this many bytes of weights, a model goes to the runtime through memory.
_LARGEST_IN_MEMORY = 1 << 30


def weights_mode(included: bool, as_inputs: bool | None) -> _core.Weights:
    if not included:
        return _core.Weights.inputs
    return _core.Weights.overridable if as_inputs else _core.Weights.initializers


def _text_format(path: str | os.PathLike[str]) -> Any:
    """The serializer of ONNX that the file's ending asks for, if that is not the binary one."""
    ending = Path(path).suffix
    if ending == ".onnx":
        return None
    from onnx.serialization import registry

    name = registry.get_format_from_file_extension(ending)
    return None if name in (None, "protobuf") else registry.get(str(name))


class Program:
    """An ONNX model, to be called, saved and read as a `torch.onnx.ONNXProgram` is.

    It refers to the PyTorch model's weights rather than copying them.
    """

    def __init__(self, captured: CapturedModel, settings: Settings, converted: Converted) -> None:
        self._captured = captured
        self._settings = settings
        self._converted = converted
        self._editable: EditableModel | None = None
        self._runner: Runner | None = None

    @property
    def exported_program(self) -> torch.export.ExportedProgram | None:
        """What torch.export captured; None for TorchScript."""
        return self._captured.exported_program

    @property
    def report(self) -> _core.Report:
        """What became of each op."""
        return self._converted.report

    def explain(self) -> str:
        """A line for each place where Python decides on sizes or data: what became of it."""
        return "".join(f"{text}\n" for code, text in self._captured.notes if code == "decision")

    @property
    def model_proto(self) -> onnx.ModelProto:
        """A new copy of the model, with its weights."""
        import onnx

        return onnx.load_from_string(self._serialize())

    @property
    def model(self) -> Any:
        """The model as an `onnx_ir.Model`. Changes to it show in all that this object does."""
        return self._edit().model

    @model.setter
    def model(self, model: Any) -> None:
        self._edit().replace(model)

    def __call__(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Run in ONNX Runtime, and give flat outputs.

        The arguments are arranged as the example was, or are just the model's inputs, in order or
        by name. State that is not given by name has its present value.
        """
        return tuple(self._call(self._session(), args, kwargs).values())

    def call_reference(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Run in ONNX's reference evaluator."""
        from onnx.reference import ReferenceEvaluator

        from opweave._runtime.runner import Runner

        runner = Runner(self._serialize(), ReferenceEvaluator)
        return tuple(self._call(runner, args, kwargs).values())

    def compute_values(
        self,
        value_names: Sequence[str],
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> tuple[Any, ...]:
        """Run in ONNX Runtime, and give these values of the main graph in place of its outputs."""
        from opweave._runtime.runner import Runner

        proto = self.model_proto
        known = {name for node in proto.graph.node for name in node.output}
        known |= {value.name for value in (*proto.graph.input, *proto.graph.initializer)}
        del proto.graph.output[:]
        for name in dict.fromkeys(value_names):
            if name not in known:
                raise ValueError(f"the model has no value '{name}'")
            proto.graph.output.add(name=name)
        runner = Runner(proto.SerializeToString(), optimize=False)
        results = self._call(runner, args, kwargs or {})
        return tuple(results[name] for name in value_names)

    def save(
        self,
        destination: str | os.PathLike[str] | IO[bytes],
        *,
        include_initializers: bool | None = None,
        keep_initializers_as_inputs: bool | None = None,
        external_data: bool | None = None,
    ) -> None:
        """Write the model. The first two options default to what `export` was told.

        Weights that are not included become inputs. With `external_data`, or past 1.5 GiB, they go
        to a second file, whose name adds ".data". An ending of one of ONNX's text formats, such as
        ".json", chooses that format, which holds the weights itself.
        """
        if include_initializers is None:
            include_initializers = self._settings.weights is not _core.Weights.inputs
        if keep_initializers_as_inputs is None:
            keep_initializers_as_inputs = self._settings.weights is _core.Weights.overridable
        weights = weights_mode(include_initializers, keep_initializers_as_inputs)
        if weights is not self._settings.weights:
            self._with(weights=weights).save(destination, external_data=external_data)
        elif not isinstance(destination, str | os.PathLike):
            if external_data:
                raise TypeError("external_data=True needs destination to be a path")
            destination.write(self._serialize())
        elif text_format := _text_format(destination):
            text = text_format.serialize_proto(self.model_proto)
            _core.write_text_file(destination, text.decode())
        elif (edited := self._edits()) is not None:
            _core.write_serialized(edited, destination, bool(external_data))
        else:
            self._current().model.write(destination, bool(external_data))

    def optimize(self) -> None:
        """Optimise a model that was exported with `optimize=False`."""
        if not self._settings.optimize:
            self._become(self._with(optimize=True))

    def apply_weights(self, state_dict: Mapping[str, torch.Tensor]) -> None:
        """Use these tensors in place of the parameters and buffers of the same names."""
        known = self._converted.weights.by_name
        for name, tensor in state_dict.items():
            if name not in known:
                warn(f"the model uses no weight '{name}'")
            elif (tensor.dtype, tensor.shape) != (known[name].dtype, known[name].shape):
                wanted = f"{known[name].dtype} of shape {list(known[name].shape)}"
                raise ValueError(f"the weight '{name}' must be {wanted}")
        self._become(self._with(replaced_weights={**self._settings.replaced_weights, **state_dict}))

    def rename_axes(self, rename_mapping: Mapping[Any, str]) -> None:
        """Give dynamic axes of the inputs new names, by their present ones."""
        names = {str(old): new for old, new in rename_mapping.items()}
        present = [
            (str(position), axis, size.dim_param)
            for position, value in enumerate(self.model_proto.graph.input)
            for axis, size in enumerate(value.type.tensor_type.shape.dim)
            if size.dim_param
        ]
        for old in sorted(names.keys() - {name for _, _, name in present}):
            warn(f"no input has an axis named '{old}'")
        if self._edits() is None:
            inputs, outputs = (
                [(value, axis, names.get(name, name)) for value, axis, name in axes]
                for axes in (present, self._settings.output_axes)
            )
            self._become(self._with(input_axes=inputs, output_axes=outputs))
            return
        graph = self.model.graph
        for value in (
            *graph.inputs,
            *(each for node in graph.all_nodes() for each in node.outputs),
        ):
            if value.shape is not None:
                value.shape = type(value.shape)([names.get(str(n), n) for n in value.shape])

    def initialize_inference_session(
        self, initializer: Callable[[str | bytes], Any] | None = None
    ) -> None:
        """Open the session that calls use. `initializer` makes one of a path or of bytes."""
        self.release()
        self._runner = self._open(initializer)

    def release(self) -> None:
        """Close the session, which the next call opens again."""
        self._runner = None

    def __repr__(self) -> str:
        inputs = ", ".join(self._captured.inputs.values())
        return f"<opweave.Program of ({inputs}) at opset {self.report.opset}>"

    def _edit(self) -> EditableModel:
        from opweave._conversion.editable import EditableModel

        if self._editable is None:
            self._editable = EditableModel(self._serialize())
        self.release()
        return self._editable

    def _edits(self) -> bytes | None:
        return None if self._editable is None else self._editable.edits()

    def _current(self) -> Converted:
        """Only for a model without edits."""
        if self._converted.weights.outdated():
            self._become(self._with())
        self._converted.weights.require_data()
        return self._converted

    def _serialize(self) -> bytes:
        return self._edits() or self._current().model.serialize()

    def _with(self, **changes: Any) -> Program:
        if self._edits() is not None:
            raise UsageError(
                "this converts the model again, which would lose the changes made through .model\n"
                "  help: do it before you change .model, or pass the option to export"
            )
        settings = dataclasses.replace(self._settings, **changes)
        return Program(self._captured, settings, convert(self._captured, settings))

    def _become(self, other: Program) -> None:
        self._settings, self._converted = other._settings, other._converted
        if self._editable is not None:
            self._editable.follow(self._converted.model.serialize())
        self.release()

    def _open(
        self, initializer: Callable[[str | bytes], Any] | None = None, **options: Any
    ) -> Runner:
        from opweave._runtime.runner import Runner

        if self._converted.model.weight_bytes <= _LARGEST_IN_MEMORY:
            return Runner(self._serialize(), initializer, **options)
        folder = tempfile.mkdtemp()
        try:
            path = os.path.join(folder, "model.onnx")
            self.save(path, external_data=True)
            runner = Runner(path, initializer, **options)
        except BaseException:
            shutil.rmtree(folder)
            raise
        weakref.finalize(runner, shutil.rmtree, folder)
        return runner

    def _session(self) -> Runner:
        if self._runner is None or (self._converted.weights.changed() and self._edits() is None):
            self._runner = self._open()
        return self._runner

    def _call(
        self, runner: Runner, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> dict[str, Any]:
        names = runner.input_names[: len(self._captured.inputs)]
        state = {k: kwargs[k] for k in runner.input_names[len(names) :] if k in kwargs}
        rest = {name: value for name, value in kwargs.items() if name not in state}
        inputs = bind_inputs(self._captured, names, args, rest)
        return runner.run(inputs, self._converted.weights.by_onnx_name, state)
