"""Runs forward until as much is symbolic as can be, and words what goes wrong."""

from __future__ import annotations

import dataclasses
import traceback
from collections.abc import Iterable
from types import TracebackType
from typing import NoReturn

import torch

from opweave._direct import sources
from opweave._direct.aliases import doubts_that_matter
from opweave._direct.containers import OpenEager
from opweave._direct.inputs import Axis, read_axes
from opweave._direct.recorder import WAY_OUT
from opweave._direct.run import Request, Run
from opweave._direct.symbolic_calls import SymbolicCalls
from opweave._frontend.axes import Axes
from opweave.errors import CaptureError, Error, warn

_MOST_RUNS = 8


def _without_our_frames(error: BaseException) -> BaseException:
    kept = None
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if not sources.is_ours(frame):
            kept = TracebackType(kept, frame, frame.f_lasti, line)
    return error.with_traceback(kept)


def _where(error: BaseException) -> str:
    frames = list(traceback.walk_tb(error.__traceback__))
    own = [each for each in frames if not sources.is_library(each[0].f_code)] or frames
    source = (own[-1][0].f_code, own[-1][1]) if own else None
    said = f"{type(error).__name__}: {error} ({sources.place(source)})"
    return "\n  ".join(filter(None, (said, sources.text(source))))


def _explain(request: Request, error: Exception) -> NoReturn:
    """Whose fault it is shows in whether the model runs without us."""
    if isinstance(error, Error):
        raise error
    try:
        OpenEager(request.model).run(request.sample)
    except Exception as own:
        message = f"the model fails on the example: {_where(_without_our_frames(own))}"
        raise CaptureError(message) from own
    message = f"the model cannot run on tensors without data: {_where(_without_our_frames(error))}"
    raise CaptureError(f"{message}\n  {WAY_OUT}") from error


def _fixed_axes(run: Run) -> dict[tuple[int, int], str]:
    """Those whose size the run has assumed, each with the place."""
    fixed = run.recorder.decisions.fixed
    places = {
        axis.symbol: sources.place(fixed[size])
        for axis in run.axes.values()
        if (size := axis.size(run.typist)) in fixed
    }
    return {key: places[axis.symbol] for key, axis in run.axes.items() if axis.symbol in places}


def _attempt(
    request: Request,
    axes: dict[tuple[int, int], Axis],
    calls: SymbolicCalls,
    settled: Iterable[int] = (),
) -> tuple[Run, Exception | None]:
    run = Run(request, axes)
    run.recorder.settled.update(settled)
    try:
        with calls.applied():
            run.call_model()
    except Exception as error:
        failure = run.recorder.failure
        return run, failure if isinstance(failure, Error) else error
    return run, None


def capture(request: Request, declared: Axes) -> Run:
    axes, calls = read_axes(request.sample, declared), SymbolicCalls()
    run, error = _attempt(request, axes, calls)
    if run.recorder.wants_gradients:
        request = dataclasses.replace(request, differentiates=True)
        run, error = _attempt(request, axes, calls)
    if error is not None and run.recorder.decisions.wants_hash:
        request = dataclasses.replace(request, hashes_sizes=True)
        run, error = _attempt(request, axes, calls)
    for _ in range(_MOST_RUNS):
        if not calls.add(run.recorder.decisions.askers):
            break
        other, failure = _attempt(request, axes, calls)
        if failure is not None and error is None:
            calls = SymbolicCalls()
            break
        run, error = other, failure
    # An axis that can have only one size makes a simpler model if it is static.
    while fixed := _fixed_axes(run):
        for (leaf, axis), place in fixed.items():
            if declared[leaf, axis] != torch.export.Dim.AUTO:
                warn(
                    f"axis {axis} of '{request.inputs[leaf]}' is fixed at "
                    f"{request.sample.leaves[leaf].shape[axis]}, because Python needs that size "
                    f"({place})"
                )
        axes = {key: axis for key, axis in axes.items() if key not in fixed}
        run, error = _attempt(request, axes, calls)
    if error is not None:
        _explain(request, error)
    if doubts := doubts_that_matter(run.recorder, [output for _, output in run.outputs]):
        other, error = _attempt(request, axes, calls, doubts)
        return other if error is None else run
    return run
