"""Runs the written files beside the pretrained model."""

from __future__ import annotations

import functools
from pathlib import Path

from opweave._pretrained.extras import one_line
from opweave._pretrained.graphs import Plan, Tensors, Trial
from opweave._runtime.runner import Runner
from opweave._verification.comparison import Comparison
from opweave.errors import VerificationError

_WAY_OUT = "help: nothing was written; --no-verify writes the model all the same"


def _lossy_difference(trial: Trial, name: str) -> str:
    """A pass that rounds may move a result, but not by as much as the result's own size."""
    got, expected = trial.got[name].double(), trial.expected[name].double()
    finite = expected.isfinite()
    if got.shape == expected.shape and (got - expected)[finite].norm() <= expected[finite].norm():
        return ""
    return "the passes leave more error than result"


def largest_error(plan: Plan, folder: Path, *, is_lossy: bool) -> float:
    """In the session that users get by default. Raises VerificationError."""
    open_file = functools.cache(lambda file: Runner(str(folder / file)))

    def run(file: str, tensors: Tensors) -> Tensors:
        try:
            runner = open_file(file)
            return runner.run([], tensors, {})
        except Exception as error:
            message = f"ONNX Runtime cannot run {file}: {one_line(error)}\n  {_WAY_OUT}"
            raise VerificationError(message) from error

    comparison = Comparison(None, None)
    for trial in plan.trials(run):
        for name, expected in trial.expected.items():
            difference = comparison.difference(trial.got[name].to(expected.dtype), expected)
            if difference and is_lossy:
                difference = _lossy_difference(trial, name)
            if difference:
                raise VerificationError(
                    f"on {trial.about}, '{name}' is not PyTorch's: {difference}\n  {_WAY_OUT}"
                )
    return comparison.largest_error
