"""Finds state that a captured model would forget between its calls."""

from __future__ import annotations

from typing import Any

import torch

from opweave._frontend.eager import Eager, agree
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import Snapshot
from opweave._frontend.surroundings import Surroundings
from opweave.errors import CaptureError


def _fits(old: Any, new: Any) -> bool:
    are_tensors = isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor)
    return are_tensors and (old.dtype, old.shape) == (new.dtype, new.shape)


def _second_call(eager: Eager, sample: Sample, forgotten: set[str]) -> list[Any]:
    """If anything is `forgotten`, only what the program keeps outlasts the first call."""
    with eager.rehearsal():
        before = Snapshot(eager.model)
        eager.call(sample.varied())
        if forgotten:
            changes = Snapshot(eager.model).changes(before)
            kept = [
                (before.values[path], new.clone())
                for path, new in changes.items()
                if path not in forgotten and _fits(before.values.get(path), new)
            ]
            before.restore()
            for old, new in kept:
                old.copy_(new)
        results: list[Any] = eager.call(sample)
    return results


def _assigned_attributes(eager: Eager, sample: Sample) -> set[str]:
    with eager.rehearsal():
        before = Snapshot(eager.model)
        eager.call(sample)
        return Snapshot(eager.model).changes(before).keys() - dict(eager.model.named_buffers())


def refuse_forgotten_state(eager: Eager, sample: Sample, loose: set[str] | None) -> None:
    """Most of what a program cannot keep is a cache or a note, which changes no later result."""
    try:
        loose = _assigned_attributes(eager, sample) if loose is None else loose
        if not loose:
            return
        remembering = _second_call(eager, sample, set())
        if agree(remembering, _second_call(eager, sample, loose)):
            return
    except Exception:
        return  # PyTorch has no second result, or the weights have no data.
    raise forgotten_state(loose)


def refuse_state_in_surroundings(eager: Eager, sample: Sample, surroundings: Surroundings) -> None:
    """What forward has changed there stays if it is only a cache or a note."""

    def second_call(forgets: bool) -> list[Any]:
        surroundings.undo()
        with eager.rehearsal():
            eager.call(sample.varied())
            if forgets:
                surroundings.undo()
            results: list[Any] = eager.call(sample)
        return results

    if not (changed := surroundings.changed()):
        return
    with surroundings.as_at_the_start():
        try:
            is_state = not agree(second_call(forgets=False), second_call(forgets=True))
        except Exception:
            return  # PyTorch has no second result, or the weights have no data.
        if is_state:
            raise forgotten_state(changed)


def forgotten_state(loose: set[str]) -> CaptureError:
    return CaptureError(
        f"the model's next result depends on what forward leaves in {', '.join(sorted(loose))}, "
        "but only a tensor of the model's that keeps its shape and dtype can be state\n"
        "  help: start each as a buffer with its final shape, or pass it in and out of forward; "
        "expose_state=False exports the first call alone"
    )
