"""Finds state that a captured model would forget between its calls."""

from __future__ import annotations

from typing import Any

import torch

from opweave._frontend.eager import Eager, agree
from opweave._frontend.holders import Holder, Items
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import Snapshot
from opweave._frontend.surroundings import Surroundings
from opweave.errors import CaptureError

# A prime, so that this call does nothing that the model does every so many calls.
_MUCH_LATER = 1_000_003


def _fits(old: Any, new: Any) -> bool:
    are_tensors = isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor)
    return are_tensors and (old.dtype, old.shape) == (new.dtype, new.shape)


def _steps(holder: Holder, then: Items) -> dict[Any, int]:
    """By how much each of its ints has changed since."""
    return {
        key: now - then[key]
        for key, now in holder.read().items()
        if type(now) is int and type(then.get(key)) is int and now != then[key]
    }


class _Trials:
    """Calls in PyTorch, each series from the start."""

    def __init__(self, eager: Eager, sample: Sample, surroundings: Surroundings) -> None:
        self._eager, self._sample, self._surroundings = eager, sample, surroundings

    def assigned_attributes(self) -> set[str]:
        model = self._eager.model
        with self._eager.rehearsal():
            before = Snapshot(model)
            self._eager.call(self._sample)
            return Snapshot(model).changes(before).keys() - dict(model.named_buffers())

    def second_call(self, forgotten: set[str] | None) -> Any:
        """Unless `forgotten` is None, only what the program keeps outlasts the first call."""
        self._surroundings.undo()
        with self._eager.rehearsal():
            before = Snapshot(self._eager.model)
            self._eager.call(self._sample.varied())
            if forgotten is not None:
                changes = Snapshot(self._eager.model).changes(before)
                kept = [
                    (before.values[path], new.clone())
                    for path, new in changes.items()
                    if path not in forgotten and _fits(before.values.get(path), new)
                ]
                before.restore()
                self._surroundings.undo()
                for old, new in kept:
                    old.copy_(new)
            return self._eager.call(self._sample)

    def third_call(self, skipped: int) -> Any:
        """With each int that two calls in a row change moved on so many calls; None for no such."""
        self._surroundings.undo()
        with self._eager.rehearsal():
            holders = [*Snapshot(self._eager.model).holders(), *self._surroundings.holders()]
            for _ in range(2):
                earlier = [each.read() for each in holders]
                self._eager.call(self._sample)
                steps = list(map(_steps, holders, earlier))
                if not any(steps):
                    return None
            for holder, counters in zip(holders, steps, strict=True):
                if counters:
                    now = holder.read()
                    holder.write(now | {k: now[k] + step * skipped for k, step in counters.items()})
            return self._eager.call(self._sample)

    def show_state(self, loose: set[str]) -> bool:
        if not agree(self.second_call(None), self.second_call(loose)):
            return True
        late = self.third_call(skipped=_MUCH_LATER - 3)
        return late is not None and not agree(late, self.third_call(skipped=0))


def refuse_forgotten_state(
    eager: Eager, sample: Sample, loose: set[str] | None, surroundings: Surroundings
) -> None:
    """Most of what a program cannot keep is a cache or a note, which changes no later result.

    Only such changes to the surroundings stay.
    """
    changed, trials = surroundings.changed(), _Trials(eager, sample, surroundings)
    with surroundings.as_at_the_start():
        try:
            loose = trials.assigned_attributes() if loose is None else loose
            is_state = bool(loose or changed) and trials.show_state(loose)
        except Exception:
            return  # PyTorch has no second result, or the weights have no data.
        if is_state:
            raise forgotten_state(loose | changed)


def forgotten_state(loose: set[str]) -> CaptureError:
    return CaptureError(
        f"the model's next result depends on what forward leaves in {', '.join(sorted(loose))}, "
        "but only a tensor of the model's that keeps its shape and dtype can be state\n"
        "  help: start each as a buffer with its final shape, or pass it in and out of forward; "
        "expose_state=False exports the first call alone"
    )
