"""Ranges, rows and pieces whose number is known only at run time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch

from opweave._direct.flow import helpers
from opweave._direct.flow.router import Flow
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.recorder import aten
from opweave._torch.private import pytree


def as_number(given: Any) -> Any:
    return given.item() if isinstance(given, torch.Tensor) else given


def _from_start(index: Any, length: Any) -> Any:
    return index - torch.sym_max(torch.sym_min(index, 0), -1) * length


def count_of(start: Any, stop: Any, step: Any) -> Any:
    return torch.sym_max(-((start - stop) // step), 0)


def slice_bounds(part: slice, length: Any) -> tuple[Any, Any, int]:
    """The first position, the number of items, and the step."""
    step = 1 if part.step is None else operator.index(part.step)
    lowest = 0 if step > 0 else -1
    highest = length + lowest

    def bound(given: Any, otherwise: Any) -> Any:
        if given is None:
            return otherwise
        return torch.sym_min(torch.sym_max(_from_start(as_number(given), length), lowest), highest)

    first, last = (lowest, highest) if step > 0 else (highest, lowest)
    start = bound(part.start, first)
    return start, count_of(start, bound(part.stop, last), step), step


class Series:
    """Code that knows nothing of it gets the example's number of items, which is then checked."""

    def __init__(self, flow: Flow, length: Any, item: Callable[[Any], Any], kind: type = tuple):
        self.flow, self.kind = flow, kind
        self._length, self._item = length, item

    @property
    def __class__(self) -> type:
        """For isinstance."""
        return self.kind

    @__class__.setter
    def __class__(self, _kind: type) -> None:
        raise TypeError("it cannot be changed")

    @property
    def length(self) -> Any:
        return self._length

    def item(self, position: Any) -> Any:
        return self._item(position)

    def fixed(self) -> Series:
        """Its items as they are now."""
        return self

    def __len__(self) -> int:
        return operator.index(self.length)

    def __bool__(self) -> bool:
        return bool(self.length > 0)

    def __iter__(self) -> Iterator[Any]:
        return map(self.fixed().item, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is not slice:
            return self.item(_from_start(as_number(index), self.length))
        whole = self.fixed()
        start, count, step = slice_bounds(index, self.length)
        return Series(self.flow, count, lambda at: whole.item(start + at * step), self.kind)

    def __reversed__(self) -> Any:
        return iter(Series.__getitem__(self, slice(None, None, -1)))

    def __eq__(self, other: object) -> Any:
        return self.plain() == (other.plain() if issubclass(type(other), Series) else other)  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.plain())

    def __add__(self, other: Any) -> Any:
        return self.plain() + other

    def __radd__(self, other: Any) -> Any:
        return other + self.plain()

    def plain(self) -> Any:
        return list(self) if self.kind is list else tuple(self)

    def to_list(self) -> Any:
        return self.flow.call_rewritten(helpers.to_list, self)

    @classmethod
    def __torch_function__(cls, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def is_series(given: Any) -> bool:
            return type(given) is Series

        given = pytree.tree_map_only(is_series, Series.to_list, (args, kwargs or {}))
        return func(*given[0], **given[1])


def is_series(given: Any) -> bool:
    return issubclass(type(given), Series)


def is_dynamic(series: Series | None) -> bool:
    return series is not None and isinstance(series.length, SYMBOLIC)


def of_range(flow: Flow, *given: Any) -> Series:
    start, stop, step = (0, *given, 1) if len(given) == 1 else (*given, 1)[:3]
    return Series(flow, count_of(start, stop, step), lambda at: start + at * step, range)


def unbind(flow: Flow, input: Any, dim: int = 0) -> Series:
    def row(at: Any) -> Any:
        return flow.recorder.call(aten.select.int, (input, dim, at), {})

    return Series(flow, input.shape[dim], row)


def split(flow: Flow, tensor: Any, size: Any, dim: int = 0) -> Series:
    """Into pieces of one size, or of a series of sizes."""

    def piece(start: Any, length: Any) -> Any:
        return flow.recorder.call(aten.slice.Tensor, (tensor, dim, start, start + length), {})

    if not is_series(size):
        count = torch.sym_max(count_of(0, tensor.shape[dim], size), 1)
        return Series(flow, count, lambda at: piece(at * size, size))
    lengths = torch.tensor(size)
    starts = lengths.cumsum(0) - lengths
    return Series(flow, size.length, lambda at: piece(starts[at].item(), lengths[at].item()))


def series_of(flow: Flow, given: Any) -> Series | None:
    """None unless a Loop could take its items."""
    if is_series(given):
        return given.fixed()  # type: ignore[no-any-return]
    if type(given) is range:
        return of_range(flow, given.start, given.stop, given.step)
    is_rows = isinstance(given, torch.Tensor) and given.ndim and not flow.recorder.is_observed
    return unbind(flow, given) if is_rows else None
