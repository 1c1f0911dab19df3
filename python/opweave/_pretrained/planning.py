"""Chooses a model's graphs, and which of their axes are dynamic."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping

import torch

from opweave._pretrained.decoder import plan_decoder
from opweave._pretrained.encoder_decoder import plan_encoder_decoder
from opweave._pretrained.examples import BATCH, Example, examples
from opweave._pretrained.extras import one_line
from opweave._pretrained.graphs import Plan
from opweave._pretrained.loading import Pretrained
from opweave._pretrained.one_pass import plan_one_pass
from opweave._pretrained.weights import running_eagerly
from opweave.errors import CaptureError, Error, UsageError


def _results(loaded: Pretrained, example: Example) -> list[torch.Tensor]:
    inputs = dict(example.tensors)
    if loaded.task.generates and loaded.model.config.is_encoder_decoder:
        batch = len(next(iter(inputs.values())))
        inputs["decoder_input_ids"] = torch.zeros(batch, 1, dtype=torch.int64)
    results = loaded(**inputs)
    return [results[name] for name in loaded.task.outputs]


def _refused_axes(loaded: Pretrained, first: Example, second: Example) -> dict[str, int]:
    """An image or speech model may take one size only, and says so by failing at another."""
    if loaded.model.main_input_name != "input_ids":
        try:
            _results(loaded, second)
        except Exception:
            return {name: size for name, size in first.sizes.items() if name != BATCH}
    return {}


def _require_weights(loaded: Pretrained, example: Example) -> None:
    if loaded.missing and any(each.isnan().any() for each in _results(loaded, example)):
        names = ", ".join(loaded.missing[:3]) + ", ..." * (len(loaded.missing) > 3)
        raise UsageError(
            f"the checkpoint lacks weights that {loaded.task.name} needs ({names}); give the "
            "--task that it was trained for, or a checkpoint that has them"
        )


def _examples(loaded: Pretrained, fixed_axes: Mapping[str, int]) -> tuple[Example, Example]:
    first, second = examples(loaded)
    fixed = _refused_axes(loaded, first, second)
    # The lengths of a decoder differ from step to step.
    free = [BATCH] if loaded.task.generates else [*first.sizes]
    for name, size in fixed_axes.items():
        if name not in free:
            raise UsageError(f"cannot fix an axis '{name}'; this model has {', '.join(free)}")
        if size < 1 or fixed.get(name, size) != size:
            raise UsageError(
                f"the model cannot take {name}={size}; its example has {first.sizes[name]}"
            )
    fixed |= fixed_axes
    return dataclasses.replace(first.fixed(fixed), is_resized=bool(fixed_axes)), second.fixed(fixed)


def make_plan(loaded: Pretrained, fixed_axes: Mapping[str, int]) -> Plan:
    try:
        with running_eagerly(loaded.module):
            pair = _examples(loaded, fixed_axes)
            _require_weights(loaded, pair[1])
            if not loaded.task.generates:
                return plan_one_pass(loaded, pair)
            if loaded.model.config.is_encoder_decoder:
                return plan_encoder_decoder(loaded, pair)
            return plan_decoder(loaded, pair)
    except Error:
        raise
    except Exception as error:
        raise CaptureError(
            f"the model fails on the inputs of {loaded.task.name}: {type(error).__name__}: "
            f"{one_line(error)}\n  help: call opweave.export with inputs that it takes"
        ) from error
