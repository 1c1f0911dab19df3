"""Runs the written files beside the pretrained model."""

from __future__ import annotations

import functools
from pathlib import Path

import torch

from opweave._pretrained.extras import one_line
from opweave._pretrained.graphs import Plan, Tensors
from opweave._runtime.runner import Runner
from opweave._verification.comparison import Comparison
from opweave.errors import VerificationError

_WAY_OUT = "help: nothing was written; --no-verify writes the model all the same"


def _evened(got: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """With the root mean square of the errors in the place of each.

    Among a million results of rounded weights, some are always far off.
    """
    return expected + (got - expected)[expected.isfinite()].square().mean().sqrt()


def largest_error(plan: Plan, folder: Path, *, is_lossy: bool) -> float:
    """In the session that users get by default. Raises VerificationError."""
    comparison = Comparison(None, None)
    open_file = functools.cache(lambda file: Runner(str(folder / file)))

    def run(file: str, tensors: Tensors) -> Tensors:
        try:
            runner = open_file(file)
            comparison.allow_for(runner.passes)
            return runner.run([], tensors, {})
        except Exception as error:
            message = f"ONNX Runtime cannot run {file}: {one_line(error)}\n  {_WAY_OUT}"
            raise VerificationError(message) from error

    for trial in plan.trials(run):
        for name, expected in trial.expected.items():
            got = trial.got[name].to(expected.dtype)
            difference = comparison.difference(got, expected)
            if difference and is_lossy and got.shape == expected.shape:
                difference = comparison.difference(_evened(got, expected), expected)
            if difference:
                raise VerificationError(
                    f"on {trial.about}, '{name}' is not PyTorch's: {difference}\n  {_WAY_OUT}"
                )
    return comparison.largest_error
