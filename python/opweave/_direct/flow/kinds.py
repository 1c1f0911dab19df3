"""The type of a value that arrives by one of several paths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from opweave._direct.flow.plan import Unjoinable
from opweave._direct.recorder import Recorder, aten
from opweave._direct.tape import Extent, ListType, Operator, Type, Value
from opweave._torch.dtypes import element_type

NEW_LIST = Operator("prim::ListConstruct", lambda *items: items)
_UNBOUNDED = 1 << 62


class _Absent:
    """On this path, nothing reads the value."""


ABSENT: Any = _Absent()


class Span(NamedTuple):
    """A size that varies."""

    lowest: int | None
    highest: int | None


class Form(NamedTuple):
    """Of a number, a tensor, or a list of such. A tensor's rank is None if it varies."""

    pytype: type | None
    dtype: torch.dtype | None = None
    rank: int | None = None
    device: torch.device | None = None
    is_list: bool = False

    def __str__(self) -> str:
        if self.dtype is None:
            one = f"{self.pytype.__name__}" if self.pytype else "nothing"
        else:
            one = f"{element_type(self.dtype).name} tensor of rank {self.rank}"
        return f"a list of {one}" if self.is_list else f"a{'n' * (one[0] in 'iu')} {one}"


class Kind(NamedTuple):
    """The sizes are a tensor's, or an int itself; a list has its length before its items'."""

    form: Form
    sizes: tuple[Any, ...] = ()
    is_dense: bool = False


class Kinds:
    """For the recorder's present block."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._arithmetic = recorder.arithmetic
        self._typist = recorder.arithmetic.typist

    def of(self, given: Any) -> Kind:
        """Of a value or a plain number."""
        kind = given.type if type(given) is Value else type(given)
        if type(kind) is Type:
            layouts = self._recorder.inference.layouts
            is_dense = kind.layout is not None and kind.layout.offset == 0
            form = Form(torch.Tensor, kind.dtype, len(kind.sizes), kind.device)
            return Kind(form, kind.sizes, is_dense and layouts.fits(kind, torch.contiguous_format))
        if type(kind) is ListType:
            return Kind(kind.item.form._replace(is_list=True), (kind.length, *kind.item.sizes))
        if type(kind) is Form:
            return Kind(kind)
        size = given.size if type(given) is Value else given
        return Kind(Form(kind), (size,) if kind is int else ())

    def is_visible(self, size: Any) -> bool:
        """Whether the size has a meaning here."""
        if type(size) is Span or isinstance(size, int):
            return True
        node, defined = self._arithmetic.node, self._arithmetic.scope.values
        return node(size) in defined or all(node(x) in defined for x in self._typist.symbols(size))

    def _span(self, size: Any) -> Span:
        if type(size) is Span:
            return size
        return Span(*(x if abs(x) < _UNBOUNDED else None for x in self._typist.range(size)))

    def cover(self, sizes: Sequence[Any]) -> Any:
        if len(set(sizes)) == 1 and (len(sizes) > 1 or self.is_visible(sizes[0])):
            return sizes[0]
        lows, highs = zip(*map(self._span, sizes), strict=True)
        return Span(None if None in lows else min(lows), None if None in highs else max(highs))

    def widest(self, kinds: Sequence[Kind], *, any_rank: bool = False) -> Kind:
        """Raises Unjoinable."""
        filled = [each for each in kinds if each.form.pytype is not None] or kinds
        form, other = filled[0].form, next((x for x in filled if x.form != filled[0].form), None)
        if other is not None:
            forms = {each.form._replace(rank=None) for each in kinds}
            if any_rank and len(forms) == 1 and not form.is_list:
                return Kind(forms.pop())
            raise Unjoinable(f"is {form} on one path, and {other.form} on another")
        # Lists that are still empty have only a length.
        sizes = [
            self.cover([each.sizes[axis] for each in kinds if axis < len(each.sizes)])
            for axis in range(len(filled[0].sizes))
        ]
        return Kind(form, tuple(sizes), all(each.is_dense for each in kinds))

    def value(self, kind: Kind, step: Any = None, like: Any = None) -> Value:
        """A new one in this block. `like` is what it is in the example, if that is known."""
        hints = self.of(like).sizes if like is not None and like is not ABSENT else ()
        form, sizes = kind.form, list(kind.sizes)
        for axis, size in enumerate(sizes[: 1 if form.is_list else None]):
            if type(size) is Span:
                hint = self._typist.hint(hints[axis]) if hints else None
                is_number = form.pytype is int and not form.is_list
                lowest = size.lowest if is_number else max(size.lowest or 0, 0)
                sizes[axis] = self._arithmetic.new_symbol(lowest, size.highest, hint)
        block = self._recorder.block
        if form.is_list:
            item = Kind(form._replace(is_list=False), tuple(sizes[1:]))
            return Value(ListType(sizes[0], item), block, step)
        if form.dtype is None:
            return Value(form.pytype, block, step, sizes[0] if sizes else None)
        if form.rank is None:
            return Value(form, block, step)
        inference = self._recorder.inference
        layout = inference.layouts.dense(sizes) if kind.is_dense else None
        return Value(inference.type(form.dtype, sizes, layout, form.device), block, step)

    def filler(self, kind: Kind) -> Any:
        """For a path on which the value is never read. It keeps the sizes that it can."""
        recorder, form = self._recorder, kind.form
        if form.is_list:
            return self.new_list([])
        if form.dtype is None:
            assert form.pytype is not None
            return form.pytype()
        sizes = [self._arithmetic.number(x if self._is_length(x) else 0) for x in kind.sizes]
        options = {"dtype": form.dtype, "device": form.device}
        return recorder.taken(recorder.call(aten.zeros.default, (sizes,), options))

    def _is_length(self, size: Any) -> bool:
        if type(size) is Span or isinstance(size, int):
            return isinstance(size, int)
        is_defined = self._arithmetic.node(size) in self._arithmetic.scope.values
        return is_defined and self._typist.range(size)[0] >= 0

    def new_list(self, items: list[Any]) -> Value:
        """Of values or plain numbers. Raises Unjoinable."""
        try:
            # Twice, so that the sizes of a single item stay.
            item = self.widest([*map(self.of, items * 2)]) if items else Kind(Form(None))
        except Unjoinable as error:
            raise Unjoinable(f"has an item that {error}") from None
        if item.form.is_list or (item.form.dtype and item.form.dtype.is_complex):
            raise Unjoinable("has items that are neither real tensors nor numbers")
        length: Extent = len(items)
        made: Value = self._recorder.record(NEW_LIST, items, int).results
        made.type, made.epoch = ListType(length, item._replace(is_dense=False)), -1
        return made

    def show(self, given: Any) -> Any:
        """What the model gets for a result. A list stays a value."""
        if type(given) is not Value or type(given.type) is Form:
            return given
        if type(given.type) is ListType:
            self._recorder.define_sizes(given)
            return given
        if given.type is int and isinstance(given.size, int):
            return given.size
        return self._recorder.show(given)
