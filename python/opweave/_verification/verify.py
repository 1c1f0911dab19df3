"""Compares an ONNX model with eager PyTorch, and finds the op at which they part."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from opweave._conversion.program import Program
from opweave._exported.captured import ExportedModel
from opweave._frontend.captured import CapturedModel
from opweave._frontend.sample import Sample
from opweave._torch import private
from opweave._torch.private import pytree
from opweave._verification.comparison import Comparison
from opweave.errors import Error, UsageError, VerificationError, warn

_SIZE_CHANGES: tuple[Callable[[int], int], ...] = (lambda n: n + 1, lambda n: 2 * n, lambda n: 1)


@dataclasses.dataclass(frozen=True)
class Verification:
    """`shapes` has the shapes of the input tensors in each run that was compared."""

    shapes: list[list[tuple[int, ...]]]
    largest_error: float

    def __str__(self) -> str:
        runs = "; ".join(map(_format_shapes, self.shapes))
        return f"matches PyTorch, with errors up to {self.largest_error:.3g}, on inputs of {runs}"


def _format_shapes(shapes: list[tuple[int, ...]]) -> str:
    return ", ".join(str(list(shape)) for shape in shapes)


class _Subject:
    """An ONNX model beside the captured model that it came from."""

    def __init__(self, captured: CapturedModel) -> None:
        self.captured = captured

    def run(self, sample: Sample) -> Mapping[str, Any]:
        raise NotImplementedError

    def intermediates(self, sample: Sample) -> Mapping[str, Any]:
        """The values of the captured model's variables, as far as the ONNX model has them."""
        raise NotImplementedError

    def describe(self, node: str) -> str:
        raise NotImplementedError


class _ProgramSubject(_Subject):
    def __init__(self, program: Program) -> None:
        super().__init__(program._captured)
        self._program = program

    def run(self, sample: Sample) -> Mapping[str, Any]:
        return self._program._run(sample)

    def intermediates(self, sample: Sample) -> Mapping[str, Any]:
        exposed = self._program._with(expose_intermediates=True)._run(sample)
        return {name.removeprefix("value."): value for name, value in exposed.items()}

    def describe(self, node: str) -> str:
        step = next((step for step in self._program.report.steps if step.name == node), None)
        if step is None:
            return f"'{node}'"
        where = f" ({step.location})" if step.location else ""
        by = f", translated by the plugin '{step.attempts[-1].plugin}'" if step.attempts else ""
        return f"{step.op}{where}{by}"


class _FileSubject(_Subject):
    def __init__(self, captured: ExportedModel, path: str) -> None:
        from opweave._runtime.runner import Runner

        super().__init__(captured)
        self._exported = captured.exported_program
        self._path = path
        self._weights = {**self._exported.state_dict, **self._exported.constants}
        try:
            self._runner = Runner(path)
        except ImportError:
            raise
        except Exception as error:
            raise UsageError(f"cannot load {path}: {error}") from error

    def _inputs(self, sample: Sample) -> list[Any]:
        return [sample.leaves[leaf] for leaf in self.captured.inputs]

    def run(self, sample: Sample) -> Mapping[str, Any]:
        return self._runner.run(self._inputs(sample), self._weights)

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
        values = Runner(proto.SerializeToString()).run(self._inputs(sample), self._weights)
        return {renamed.get(name, name): value for name, value in values.items()}

    def describe(self, node: str) -> str:
        from opweave import _core
        from opweave._torch.ops import target_name

        found = next(each for each in self._exported.graph.nodes if each.name == node)
        location = _core.source_location(found.meta.get("stack_trace") or "")
        return target_name(found.target) + (f" ({location})" if location else "")


def _first_divergence(subject: _Subject, sample: Sample, comparison: Comparison) -> str:
    try:
        computed = subject.intermediates(sample)
        for each in subject.captured.intermediates(sample):
            if each.variable in computed:
                difference = comparison.difference(computed[each.variable], each.value)
                if difference:
                    op = subject.describe(each.node)
                    return f"the first op that diverges is {op}: {difference}"
    except Exception as error:
        return f"the ops could not be compared one by one: {error}"
    return (
        "no op of the captured program diverges, so the capture does not hold for these inputs: "
        "look for Python code that depends on sizes or on data"
    )


def _compare(subject: _Subject, sample: Sample, expected: Any, comparison: Comparison) -> None:
    inputs = f"on inputs of {_format_shapes(sample.shapes)}"
    try:
        got = subject.run(sample)
    except (Error, ImportError):
        raise
    except Exception as error:
        raise VerificationError(f"ONNX Runtime cannot run the model {inputs}: {error}") from error
    difference = comparison.outputs_difference(got, expected)
    if difference:
        cause = _first_divergence(subject, sample, comparison)
        raise VerificationError(f"{inputs}, {difference}\n  {cause}")


def _subject(model: Program | str | os.PathLike[str], original: Any) -> _Subject:
    if isinstance(model, Program):
        if original is not None:
            raise TypeError("original is for a model in a file; a Program knows its own")
        return _ProgramSubject(model)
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
    return _FileSubject(ExportedModel(original), os.fspath(model))


def verify(
    model: Program | str | os.PathLike[str],
    original: torch.export.ExportedProgram | str | os.PathLike[str] | None = None,
    *,
    samples: Sequence[tuple[Any, ...]] = (),
    rtol: float | None = None,
    atol: float | None = None,
) -> Verification:
    """Compare a model in ONNX Runtime with eager PyTorch, or raise VerificationError.

    The two are run on the example, on the example at other sizes of its dynamic axes, and on each
    tuple of arguments in `samples`.

    Args:
        model: What `export` returned, or the path of an ONNX file.
        original: For a file, the ExportedProgram that it came from, or the path of its .pt2.
        rtol, atol: As in torch.testing.assert_close. By default they follow from the dtype.
    """
    subject = _subject(model, original)
    captured, comparison = subject.captured, Comparison(rtol, atol)
    given = [captured.example.like(args, {}) for args in samples]
    if not any(private.is_fake(leaf) for leaf in captured.example.leaves):
        given.insert(0, captured.example)
    if not given:
        raise UsageError("the program has no example inputs\n  help: give verify some samples")
    resized = list(captured.resized(given[0], _SIZE_CHANGES))
    compared = []
    for index, sample in enumerate(given + resized):
        args, kwargs = sample.cloned().arguments()
        try:
            with torch.no_grad():
                expected = captured.eager(*args, **kwargs)
        except Exception:
            if index < len(given):
                raise
            continue  # The model does not take this size in PyTorch either.
        _compare(subject, sample, expected, comparison)
        compared.append(sample.shapes)
    if resized and len(compared) == len(given):
        warn("PyTorch took none of the other sizes tried for the dynamic axes; give verify samples")
    return Verification(compared, comparison.largest_error)
