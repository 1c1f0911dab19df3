"""A list of tensors or of numbers whose length is known only at run time."""

from __future__ import annotations

import dis
import operator
from collections.abc import Callable
from typing import Any

import torch

from opweave._direct import sources
from opweave._direct.flow import series
from opweave._direct.flow.journal import Journalled
from opweave._direct.flow.kinds import Kind, Span
from opweave._direct.flow.plan import Unjoinable
from opweave._direct.flow.router import Flow
from opweave._direct.flow.series import Series, as_number, is_series
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.recorder import aten
from opweave._direct.tape import Extent, ListType, Operator, Value
from opweave._torch import private
from opweave._torch.private import pytree

_ITEM = Operator("prim::__getitem__", operator.getitem)
_SLICE = Operator("prim::slice", lambda items, *bounds: items[slice(*bounds)])
_CONCATENATE = Operator("prim::add", operator.add)
_TO_LIST = Operator("prim::tolist", lambda vector: tuple(vector.tolist()))
_TO_TENSOR = Operator("prim::tensor", lambda items, dtype, *_: torch.tensor(items, dtype=dtype))
_WIDEST = {bool: torch.bool, int: torch.int64, float: torch.float64}


def is_item(given: Any) -> bool:
    return type(given) in _WIDEST or isinstance(given, (torch.Tensor, *SYMBOLIC))


def list_value(flow: Flow, items: Any) -> Value:
    """Of a plain list or a series. Raises Unjoinable."""
    items = items.to_list() if type(items) is Series else items
    if type(items) is RunList:
        return items.contents
    if is_series(items):
        raise Unjoinable("has items of different kinds")
    if not all(map(is_item, items)):
        raise Unjoinable("varies in length, and has items that are neither tensors nor numbers")
    return flow.kinds.new_list(flow.recorder.taken(list(items)))


def _extent(number: Any) -> Extent:
    return number if type(number) is int else number.node.size


class RunList(Series, Journalled):
    """Each change gives it a new value of the tape, which itself never changes."""

    def __init__(self, flow: Flow, contents: Value) -> None:
        self.flow, self.kind, self.contents = flow, list, contents

    @classmethod
    def of_vector(cls, flow: Flow, vector: Any) -> RunList:
        dtype = vector.dtype
        pytype = bool if dtype is torch.bool else float if dtype.is_floating_point else int
        item = flow.kinds.of(pytype())._replace(sizes=(Span(None, None),) * (pytype is int))
        return cls(flow, _recorded(flow, _TO_LIST, [vector], vector.shape[0], item))

    @property
    def length(self) -> Any:
        return self.flow.recorder.arithmetic.number(self.contents.type.length)

    def item(self, position: Any) -> Any:
        kinds, item = self.flow.kinds, self.contents.type.item
        if item.form.pytype is None:
            raise IndexError("list index out of range")
        step = self.flow.recorder.record(_ITEM, [self.contents, position], None)
        step.results = kinds.value(item, step)
        return kinds.show(step.results)

    def __len__(self) -> int:
        where = sources.place(self.contents.step.source if self.contents.step else None)
        with self.flow.because(f"Python needs the length of the list from {where}"):
            return super().__len__()

    def fixed(self) -> Series:
        contents = self.contents

        def item(position: Any) -> Any:
            if self.contents is not contents:
                raise self.flow.recorder.refusal("a list changes while a loop goes over it")
            return self.item(position)

        return Series(self.flow, self.length, item, list)

    def to_list(self) -> Any:
        return self.copy()

    def as_tensor(self, dtype: torch.dtype | None) -> Any:
        form = self.contents.type.item.form
        if form.dtype is not None:
            return self._joined(torch.stack).reshape(self.length).to(dtype or form.dtype)
        wide = _WIDEST.get(form.pytype, torch.float64)
        natural = torch.get_default_dtype() if wide is torch.float64 else wide
        kind = self.flow.kinds.of(0)._replace(sizes=(self.contents.type.length,), is_dense=True)
        form = form._replace(pytype=torch.Tensor, dtype=wide, rank=1, device=torch.device("cpu"))
        vector = self._tensor(
            _TO_TENSOR, [self.contents, wide, None, False], kind._replace(form=form)
        )
        return vector.to(dtype or natural, copy=True)

    def _tensor(self, op: Any, args: list[Any], kind: Kind) -> Any:
        step = self.flow.recorder.record(op, args, None)
        step.results = self.flow.kinds.value(kind, step)
        return self.flow.kinds.show(step.results)

    def _joined(self, function: Any, dim: int = 0, axis: int | None = None) -> Any:
        length, item = self.contents.type
        is_stack = function is torch.stack
        if item.form.dtype is None or not (item.sizes or is_stack):
            return function(self.plain(), dim)
        sizes = list(item.sizes)
        dim = range(len(sizes) + is_stack)[dim if axis is None else axis]
        if is_stack:
            sizes.insert(dim, length)
        elif type(sizes[dim]) is Span:
            sizes[dim] = Span(0, None)
        else:
            sizes[dim] = self.flow.recorder.arithmetic.typist.multiply(sizes[dim], length)
        # Images may stay channels-last.
        kind = Kind(item.form._replace(rank=len(sizes)), tuple(sizes), len(sizes) < 4)
        op = aten.stack.default if is_stack else aten.cat.default
        return self._tensor(op, [self.contents, dim], kind)

    @classmethod
    def __torch_function__(cls, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if args and type(args[0]) is RunList and "out" not in kwargs:
            rank = args[0].contents.type.item.form.rank or 0
            if func in (torch.cat, torch.concat, torch.concatenate, torch.stack):
                return args[0]._joined(func, *args[1:], **kwargs)
            if func is torch.vstack and rank:
                return args[0]._joined(torch.stack if rank == 1 else torch.cat)
            if func is torch.hstack and rank:
                return args[0]._joined(torch.cat, int(rank > 1))
        if func in _SPLITS and len(args) > 1 and type(args[1]) is RunList:
            return series.split(args[1].flow, *args, **kwargs)
        args, kwargs = pytree.tree_map_only(is_series, Series.plain, (args, kwargs))
        return func(*args, **kwargs)

    def __getitem__(self, index: Any) -> Any:
        if type(index) is not slice:
            return self.item(as_number(index))
        _, count, step = series.slice_bounds(index, self.length)
        given = [self.contents, as_number(index.start), as_number(index.stop), step]
        item = self.contents.type.item
        return RunList(self.flow, _recorded(self.flow, _SLICE, given, count, item))

    def _concatenated(self, *parts: Any) -> RunList:
        flow = self.flow
        try:
            whole, *others = (list_value(flow, each) for each in parts)
            for other in others:
                kind = flow.kinds.widest([flow.kinds.of(whole), flow.kinds.of(other)])
                item = Kind(kind.form._replace(is_list=False), kind.sizes[1:])
                length = RunList(flow, whole).length + RunList(flow, other).length
                whole = _recorded(flow, _CONCATENATE, [whole, other], length, item)
        except Unjoinable as error:
            flow.blame(self.contents, f"a list {error}")
            raise flow.recorder.refusal(f"a list whose length varies {error}") from None
        return RunList(flow, whole)

    def __add__(self, other: Any) -> Any:
        return self._concatenated(self, other) if isinstance(other, list) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        # Python asks this for `other += self` too, which must change `other` itself.
        frame = private.frame(1)
        asking = next(x for x in dis.get_instructions(frame.f_code) if x.offset >= frame.f_lasti)
        is_sum = type(other) is list and asking.argrepr == "+"
        return self._concatenated(other, self) if is_sum else NotImplemented

    def __iadd__(self, other: Any) -> Any:
        self.extend(other)
        return self

    def __setitem__(self, index: Any, item: Any) -> None:
        if type(index) is slice:
            raise self.flow.recorder.refusal("a slice of a list whose length varies is assigned")
        self._splice(index, [item], 1)

    def __delitem__(self, index: Any) -> None:
        self._splice(index, [], 1)

    def _splice(self, index: Any, items: list[Any], gone: int) -> None:
        at, _, _ = series.slice_bounds(slice(index, None), self.length)
        self.contents = self._concatenated(self[:at], items, self[at + gone :]).contents

    def append(self, item: Any) -> None:
        self.extend([item])

    def extend(self, items: Any) -> None:
        self.contents = self._concatenated(self, items if is_series(items) else [*items]).contents

    def insert(self, index: Any, item: Any) -> None:
        self._splice(index, [item], 0)

    def pop(self, index: Any = -1) -> Any:
        item = self[index]
        del self[index]
        return item

    def reverse(self) -> None:
        self.contents = self[::-1].contents

    def clear(self) -> None:
        self.contents = list_value(self.flow, [])

    def copy(self) -> RunList:
        return RunList(self.flow, self.contents)

    __copy__ = copy


class Rows(Series, Journalled):
    """A list of tuples, as a list for each of their fields."""

    def __init__(self, flow: Flow, contents: tuple[Value, ...]) -> None:
        self.flow, self.kind, self.contents = flow, list, contents

    @property
    def length(self) -> Any:
        return RunList(self.flow, self.contents[0]).length

    def item(self, position: Any) -> Any:
        return tuple(RunList(self.flow, each).item(position) for each in self.contents)

    fixed = RunList.fixed

    def __getitem__(self, index: Any) -> Any:
        fields = [RunList(self.flow, each)[index] for each in self.contents]
        is_slice = type(index) is slice
        return Rows(self.flow, tuple(x.contents for x in fields)) if is_slice else tuple(fields)

    def append(self, item: Any) -> None:
        if type(item) is not tuple or len(item) != len(self.contents):
            raise self.flow.recorder.refusal(
                "a list of tuples whose length varies gets another item"
            )
        lists = (RunList(self.flow, each) for each in self.contents)
        self.contents = tuple((x + [y]).contents for x, y in zip(lists, item, strict=True))  # noqa: RUF005

    def to_list(self) -> Any:
        return Rows(self.flow, self.contents)


_SPLITS: tuple[Callable[..., Any], ...] = torch.split, torch.Tensor.split, torch.split_with_sizes
_SPLITS += (torch.Tensor.split_with_sizes,)


def _recorded(flow: Flow, op: Operator, args: list[Any], length: Any, item: Kind) -> Value:
    step = flow.recorder.record(op, args, None)
    made = step.results = Value(ListType(_extent(length), item), flow.recorder.block, step)
    return made
