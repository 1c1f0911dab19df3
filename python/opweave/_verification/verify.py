"""Compares an ONNX model with eager PyTorch, and finds the op at which they part."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import torch

from opweave._conversion.program import Program
from opweave._frontend.sample import Sample
from opweave._torch import private
from opweave._verification.comparison import Comparison
from opweave._verification.subjects import Subject, make_subject
from opweave.errors import Error, UsageError, VerificationError, warn

if TYPE_CHECKING:
    from opweave._runtime.runner import Runner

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


def _first_divergence(subject: Subject, sample: Sample, comparison: Comparison) -> str:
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


class _Stopped(VerificationError):
    """One of the model's own checks has turned the inputs down."""


@dataclasses.dataclass(frozen=True)
class _Case:
    """Calls in a row, each with the state that the last one left, and PyTorch's final results."""

    calls: list[Sample]
    expected: list[Any]

    def __str__(self) -> str:
        call = "on inputs" if len(self.calls) == 1 else "in a second call, on inputs"
        return f"{call} of {_format_shapes(self.calls[-1].shapes)}"


def _run(subject: Subject, runner: Runner, case: _Case, session: str) -> dict[str, Any]:
    state: dict[str, Any] = {}
    try:
        for sample in case.calls:
            results = subject.run(runner, sample, state)
            state = {name: results[f"{name}.updated"] for name in subject.state_names(runner)}
    except (Error, ImportError):
        raise
    except Exception as error:
        kind = _Stopped if "check that " in str(error) else VerificationError
        raise kind(f"{session} cannot run the model {case}: {error}") from error
    return results


def _compare(
    subject: Subject, runner: Runner, case: _Case, comparison: Comparison, *, optimized: bool
) -> None:
    session = "ONNX Runtime, with its optimiser on," if optimized else "ONNX Runtime"
    difference = comparison.outputs_difference(_run(subject, runner, case, session), case.expected)
    if not difference:
        return
    if optimized:
        cause = "it is right with ONNX Runtime's optimiser off, so one of its rewrites is at fault"
    elif len(case.calls) > 1:
        cause = "the first call is right, so the state that it leaves is not PyTorch's"
    else:
        cause = _first_divergence(subject, case.calls[0], comparison)
    raise VerificationError(f"{case}, {difference}\n  {cause}")


def _open(subject: Subject, *, optimize: bool) -> Runner:
    try:
        return subject.open(optimize=optimize)
    except (Error, ImportError):
        raise
    except Exception as error:
        session = "ONNX Runtime, with its optimiser on," if optimize else "ONNX Runtime"
        raise VerificationError(f"{session} cannot run the model: {error}") from error


def _compare_as_written(
    subject: Subject, given: list[Sample], resized: list[Sample], comparison: Comparison
) -> list[_Case]:
    """Returns the cases that both PyTorch and the model take."""
    runner, cases = _open(subject, optimize=False), []
    comparison.allow_for(runner.passes)
    rows = [[sample] for sample in given + resized]
    rows += [[given[0], given[0]]] if subject.state_names(runner) else []
    for index, calls in enumerate(rows):
        try:
            case = _Case(calls, subject.captured.eager.run(*calls))
        except Exception:
            if index < len(given):
                raise
            continue
        try:
            _compare(subject, runner, case, comparison, optimized=False)
        except _Stopped:
            if index < len(given):
                raise
            continue
        cases.append(case)
    return cases


def verify(
    model: Program | str | os.PathLike[str],
    original: torch.export.ExportedProgram | str | os.PathLike[str] | None = None,
    *,
    samples: Sequence[tuple[Any, ...]] = (),
    rtol: float | None = None,
    atol: float | None = None,
    libraries: Sequence[str | os.PathLike[str]] = (),
) -> Verification:
    """Compare a model in ONNX Runtime with eager PyTorch, or raise VerificationError.

    The two are run on the example, on the example at other sizes of its dynamic axes, and on each
    tuple of arguments in `samples`, with the runtime's optimiser off and on. A model with state is
    also called twice in a row.

    Args:
        model: What `export` returned, or the path of an ONNX file.
        original: For a file, the ExportedProgram that it came from, or the path of its .pt2.
        rtol, atol: As in torch.testing.assert_close. By default they follow from the dtype, and
            from the lossy passes that have run.
        libraries: Custom-op libraries for ONNX Runtime, with the kernels of a plugin's own nodes.
    """
    subject = make_subject(model, original, libraries)
    captured, comparison = subject.captured, Comparison(rtol, atol)
    given = [captured.example.like(args, {}) for args in samples]
    if not any(private.is_fake(leaf) for leaf in captured.example.leaves):
        given.insert(0, captured.example)
    if not given:
        raise UsageError("the program has no example inputs\n  help: give verify some samples")
    resized = list(captured.resized(given[0], _SIZE_CHANGES))
    cases = _compare_as_written(subject, given, resized, comparison)
    runner = _open(subject, optimize=True)
    for case in cases:
        _compare(subject, runner, case, comparison, optimized=True)
    compared = [case.calls[0].shapes for case in cases if len(case.calls) == 1]
    if resized and len(compared) == len(given):
        warn(
            "the model took none of the other sizes tried for its dynamic axes; give verify samples"
        )
    return Verification(compared, comparison.largest_error)
