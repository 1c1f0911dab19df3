"""Runs forward until as much is symbolic as can be, and words what goes wrong."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import traceback
from collections.abc import Iterable
from types import TracebackType
from typing import NoReturn

import torch

from opweave._direct import sources
from opweave._direct.aliases import doubts_that_matter
from opweave._direct.containers import OpenEager
from opweave._direct.flow.calls import Call
from opweave._direct.flow.forks import why_it_ends
from opweave._direct.flow.plan import Caution, Plan, Replan
from opweave._direct.inputs import read_axes
from opweave._direct.recorder import WAY_OUT
from opweave._direct.review import review
from opweave._direct.run import Request, Run
from opweave._direct.tape import Step, place_of
from opweave._direct.type_tests import patches_for_type_tests
from opweave._exported.autograd import symbolic_functions_kept
from opweave._frontend.axes import Axes
from opweave._frontend.surroundings import Surroundings
from opweave.errors import CaptureError, Error, warn

_MOST_RUNS = 200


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
    """Those whose size the run has assumed, each with why and where."""
    fixed = run.recorder.decisions.fixed
    places = {
        axis.symbol: fixed[size]
        for axis in run.axes.values()
        if (size := axis.size(run.typist)) in fixed
    }
    return {key: places[axis.symbol] for key, axis in run.axes.items() if axis.symbol in places}


class Capture:
    """Each run may teach it something for the next."""

    def __init__(self, request: Request, declared: Axes, *, inline_autograd: bool) -> None:
        self._inline_autograd = inline_autograd
        self._request, self.declared = request, declared
        self._axes = read_axes(request.sample, declared)
        self.surroundings = Surroundings(request.model)
        self._plan = Plan(Call, lambda: patches_for_type_tests(request.model))

    def run(self) -> Run:
        for count in itertools.count(1):
            run, error = self._attempt()
            if count % _MOST_RUNS == 0:
                self._plan.retreat("its decisions take too many runs", Caution.code_as_it_is)
            if not self._learns_from(run, error):
                break
        if error is not None:
            _explain(self._request, error)
        if doubts := doubts_that_matter(run.recorder, [output for _, output in run.outputs]):
            other, error = self._attempt(doubts)
            return other if error is None and not self._learns_from(other, error) else run
        return run

    def avoid(self, failures: Iterable[tuple[Step | None, str]]) -> bool:
        """Takes why the last run has no ONNX form, each with the If or Loop around the fault.

        Tells whether another run may do better.
        """
        plan, known = self._plan, len(self._plan.flattened)
        for step, reason in (failures := list(failures)):
            if step is not None:
                plan.flattened.setdefault(place_of(step.source), reason)
        return len(plan.flattened) > known or plan.retreat(failures[0][1], Caution.no_forks)

    def _attempt(self, settled: Iterable[int] = ()) -> tuple[Run, Exception | None]:
        self._plan.has_changed = False
        self.surroundings.undo()
        run = Run(self._request, self._axes, self._plan)
        run.recorder.settled.update(settled)
        try:
            with (
                contextlib.suppress(Replan),
                symbolic_functions_kept(inline_others=self._inline_autograd),
                self._plan.patches.applied(),
            ):
                run.call_model()
        except Exception as error:
            failure = run.recorder.failure
            return run, failure if isinstance(failure, Error) else error
        return run, None

    def _learns_from(self, run: Run, error: Exception | None) -> bool:
        request, plan, recorder = self._request, self._plan, run.recorder
        wants_hash = recorder.decisions.wants_hash and (error or run.flow.has_cut_paths)
        if recorder.wants_gradients and not request.differentiates:
            self._request = dataclasses.replace(request, differentiates=True)
        elif wants_hash and not request.hashes_sizes:
            self._request = dataclasses.replace(request, hashes_sizes=True)
        elif plan.has_changed or self._fixes_axes(run):
            pass
        elif error is not None:
            return plan.retreat(why_it_ends(error), Caution.code_as_it_is)
        else:
            with contextlib.suppress(Replan):
                review(run)
            return plan.has_changed
        return True

    def _fixes_axes(self, run: Run) -> bool:
        """An axis that can have only one size makes a simpler model if it is static."""
        request, fixed = self._request, _fixed_axes(run)
        for (leaf, axis), why in fixed.items():
            if self.declared[leaf, axis] != torch.export.Dim.AUTO:
                warn(
                    f"axis {axis} of '{request.inputs[leaf]}' is fixed at "
                    f"{request.sample.leaves[leaf].shape[axis]}, because {why}"
                )
        self._axes = {key: axis for key, axis in self._axes.items() if key not in fixed}
        return bool(fixed)
