"""The ONNX models that can be verified: a Program, and a file."""

from __future__ import annotations

import abc
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch

from opweave import _core
from opweave._conversion.program import Program
from opweave._frontend.captured import CapturedModel
from opweave._frontend.sample import Sample
from opweave._torch.ops import target_name
from opweave._torch.private import pytree
from opweave.errors import UsageError

if TYPE_CHECKING:
    from opweave._runtime.runner import Runner

Libraries = Sequence[str | os.PathLike[str]]


class Subject(abc.ABC):
    """An ONNX model beside the captured model that it came from."""

    def __init__(
        self, captured: CapturedModel, weights: Mapping[str, Any], libraries: Libraries
    ) -> None:
        self.captured = captured
        self._libraries = libraries
        self._weights = weights

    @abc.abstractmethod
    def open(self, *, optimize: bool) -> Runner: ...

    @abc.abstractmethod
    def intermediates(self, sample: Sample) -> Mapping[str, Any]:
        """The values of the captured model's variables, as far as the ONNX model has them."""

    @abc.abstractmethod
    def describe(self, node: str) -> str: ...

    def run(self, runner: Runner, sample: Sample, state: Mapping[str, Any]) -> dict[str, Any]:
        inputs = [sample.leaves[leaf] for leaf in self.captured.inputs]
        return runner.run(inputs, self._weights, state)

    def state_names(self, runner: Runner) -> list[str]:
        others = runner.input_names[len(self.captured.inputs) :]
        return [name for name in others if f"{name}.updated" in runner.output_names]


class _ProgramSubject(Subject):
    def __init__(self, program: Program, libraries: Libraries) -> None:
        super().__init__(program._captured, program._converted.weights.by_onnx_name, libraries)
        self._program = program

    def open(self, *, optimize: bool) -> Runner:
        return self._program._open(optimize=optimize, libraries=self._libraries)

    def intermediates(self, sample: Sample) -> Mapping[str, Any]:
        exposed = self._program._with(expose_intermediates=True)
        runner = exposed._open(optimize=False, libraries=self._libraries)
        return {name.removeprefix("value."): x for name, x in self.run(runner, sample, {}).items()}

    def describe(self, node: str) -> str:
        step = next((step for step in self._program.report.steps if step.name == node), None)
        if step is None:
            return f"'{node}'"
        where = f" ({step.location})" if step.location else ""
        by = f", translated by the plugin '{step.attempts[-1].plugin}'" if step.attempts else ""
        return f"{step.op}{where}{by}"


class _FileSubject(Subject):
    def __init__(
        self, exported: torch.export.ExportedProgram, path: str, libraries: Libraries
    ) -> None:
        from opweave._exported.captured import ExportedModel

        weights = {**exported.state_dict, **exported.constants}
        super().__init__(ExportedModel(exported), weights, libraries)
        self._exported = exported
        self._path = path

    def open(self, *, optimize: bool) -> Runner:
        from opweave._runtime.runner import Runner

        try:
            return Runner(self._path, optimize=optimize, libraries=self._libraries)
        except Exception as error:
            # A file that loads as it is written is not at fault.
            if optimize or isinstance(error, ImportError | UsageError):
                raise
            raise UsageError(f"cannot load {self._path}: {error}") from error

    def intermediates(self, sample: Sample) -> Mapping[str, Any]:
        import onnx

        from opweave._runtime.runner import Runner

        proto = onnx.load(self._path)
        # The result of an op keeps the name of its node, unless the model returns it.
        returned = pytree.tree_leaves(self._exported.graph.output_node().args)
        nodes = [getattr(each, "name", "") for each in returned if each is not None]
        renamed = dict(zip((value.name for value in proto.graph.output), nodes, strict=False))
        for name in {name for node in proto.graph.node for name in node.output if name}:
            if name not in renamed:
                proto.graph.output.add(name=name)
        runner = Runner(proto.SerializeToString(), optimize=False, libraries=self._libraries)
        values = self.run(runner, sample, {})
        return {renamed.get(name, name): value for name, value in values.items()}

    def describe(self, node: str) -> str:
        found = next(each for each in self._exported.graph.nodes if each.name == node)
        location = _core.source_location(found.meta.get("stack_trace") or "")
        return target_name(found.target) + (f" ({location})" if location else "")


def make_subject(
    model: Program | str | os.PathLike[str], original: Any, libraries: Libraries
) -> Subject:
    if isinstance(libraries, str | os.PathLike):
        raise TypeError("libraries must be a list of paths")
    if isinstance(model, Program):
        if original is not None:
            raise TypeError("original is for a model in a file; a Program knows its own")
        return _ProgramSubject(model, libraries)
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model must be a Program or a path, not a {type(model).__name__}")
    if isinstance(original, str | os.PathLike):
        try:
            with open(original, "rb") as file:
                original = torch.export.load(file)
        except Exception as error:
            raise UsageError(f"cannot load {original}: {error}") from error
    if not isinstance(original, torch.export.ExportedProgram):
        raise TypeError("original must be an ExportedProgram, or the path of a .pt2 file")
    return _FileSubject(original, os.fspath(model), libraries)
