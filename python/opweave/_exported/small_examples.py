"""Captures from an example in which a dynamic axis has the size 0 or 1.

PyTorch's own shape functions, and many models, ask whether a size is 1, and the answer then fixes
it. A larger example gives a program for all sizes, but only running it shows that it is right for
the example that was given.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from opweave._exported.capture import Capture
from opweave._exported.captured import ExportedModel
from opweave._exported.guards import conditions
from opweave._frontend.axes import Axes
from opweave._frontend.eager import Eager, agree
from opweave._frontend.sample import Sample
from opweave._torch import private
from opweave.errors import CaptureError


def _small_axes(sample: Sample, axes: Axes) -> list[tuple[int, int]]:
    return [(leaf, axis) for leaf, axis in axes if sample.leaves[leaf].shape[axis] < 2]


def _takes_larger_sizes(captured: Capture, sample: Sample, axes: Axes) -> bool:
    model = ExportedModel(captured.program, example=sample)
    if not all(model.is_dynamic(*each) for each in _small_axes(sample, axes)):
        return False
    sizes = [model.recorded_size(*each).node for each in _small_axes(sample, axes)]
    shape_env = sizes[0].shape_env
    larger = {symbol: 3 for size in sizes for symbol in size.expr.free_symbols}
    if any(shape_env.var_to_range[symbol].upper < 2 for symbol in larger):
        return False
    values = {**private.example_sizes(shape_env), **larger}
    return all(each.subs(values) != False for each in conditions(captured.program))  # noqa: E712


def _larger_samples(sample: Sample, axes: Axes) -> Iterator[Sample]:
    """Doubling all axes keeps a sum, as when a mask is as long as a cache and an input."""
    seen = [sample.shapes]
    for factor in (1, 2):
        shapes = {leaf: list(sample.leaves[leaf].shape) for leaf, _ in axes}
        for (leaf, axis), declared in axes.items():
            size = max(2, factor * shapes[leaf][axis])
            shapes[leaf][axis] = min(size, getattr(declared, "max", None) or size)
        larger = sample.resized(shapes)
        if larger.shapes not in seen:
            seen.append(larger.shapes)
            yield larger


def _holds_for(captured: Capture, eager: Eager, sample: Sample) -> bool:
    constants = list(captured.program.constants.values())
    try:
        expected = Eager(eager.model, eager.training, constants).run(sample.varied())
        return agree(Eager(captured.program.module()).run(sample.varied()), expected)
    except Exception:
        return False


def capture_for_all_sizes(
    capture: Callable[[Sample, bool], Capture], eager: Eager, sample: Sample, axes: Axes
) -> Capture:
    """`capture` is told whether a dynamic axis of its sample is below 2."""
    if not _small_axes(sample, axes):
        return capture(sample, False)
    first: Capture | CaptureError
    try:
        first = capture(sample, True)
        if _takes_larger_sizes(first, sample, axes):
            return first
    except CaptureError as error:
        first = error
    differs = False
    for larger in _larger_samples(sample, axes):
        with contextlib.suppress(CaptureError):
            other = capture(larger, bool(_small_axes(larger, axes)))
            if _holds_for(other, eager, sample):
                other.program.example_inputs = sample.arguments()
                return other
            differs = True
    if isinstance(first, CaptureError):
        if differs:
            first.add_note(
                "  help: a dynamic axis is below 2 in the example, and the model treats that apart "
                "from other sizes; make the axis static, or give a larger example"
            )
        raise first
    return first
