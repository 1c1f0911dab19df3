"""Where PyTorch puts the elements of an op's result, as far as that is certain at every size.

The core needs this only to tell whether `reshape` and its kin copy. Where it is not told, it
refuses a write that the answer would matter to.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from opweave import _core
from opweave._direct.facts import MAY_RETURN_SELF, Facts
from opweave._direct.tape import Extent, Layout, Step, Type, operands
from opweave._torch import private

Sizes: TypeAlias = Sequence[Extent]
Same: TypeAlias = Callable[[Extent, Extent], bool]


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Of contiguous tensors, or of none, these make a contiguous one.
_CONTIGUOUS = _names("""
    _log_softmax _softmax adaptive_avg_pool1d adaptive_avg_pool2d all amax amin any arange
    argmax argmin avg_pool2d batch_norm cat concat constant_pad_nd conv1d conv2d conv3d
    cumprod cumsum embedding empty eye flip full gather group_norm index_select layer_norm
    linspace log_softmax max_pool2d mean new_empty new_full new_ones new_zeros ones pad prod rand
    randn repeat scalar_tensor softmax stack sum tril triu zeros lift_fresh_copy
""")
_ALWAYS_CONTIGUOUS = _names("addmm addmv baddbmm bmm dot linear masked_fill matmul mm mv")
_LIKE = _names("clone _to_copy to type_as empty_like full_like ones_like zeros_like rsub")
_SAME = _names("alias detach detach_ lift_fresh")
_PERMUTING = _names("permute transpose swapaxes swapdims t mT numpy_T movedim moveaxis")
_CUTTING = _names("split split_with_sizes chunk unbind")
RESHAPING = _names("reshape reshape_as flatten")
_VIEWING = _names("view view_as _unsafe_view unflatten squeeze unsqueeze")
_ORDERS = {torch.channels_last: (0, 2, 3, 1), torch.channels_last_3d: (0, 2, 3, 4, 1)}


def _same(a: Extent, b: Extent) -> bool:
    return a == b if isinstance(a, int) and isinstance(b, int) else a is b


class Layouts:
    def __init__(self, typist: _core.Typist) -> None:
        self._typist = typist

    def dense(self, sizes: Sizes, order: Sequence[int] | None = None) -> Layout:
        """`order` has the axes from the outermost in."""
        strides: list[Extent] = [1] * len(sizes)
        stride: Extent = 1
        for axis in reversed(range(len(sizes)) if order is None else order):
            strides[axis] = stride
            if not _same(sizes[axis], 0):
                stride = self._typist.multiply(stride, sizes[axis])
        return Layout(tuple(strides))

    def in_format(self, sizes: Sizes, memory_format: Any) -> Layout | None:
        order = _ORDERS.get(memory_format)
        return self.dense(sizes, order) if order is None or len(order) == len(sizes) else None

    def place(self, memory_format: Any, axis: int) -> int:
        """Counted from the outermost axis."""
        return _ORDERS[memory_format].index(axis) if memory_format in _ORDERS else axis

    def fits(self, given: Type, memory_format: Any, same: Same = _same) -> bool:
        """Whether a tensor of known layout is contiguous in that format at every size."""
        wanted = self.in_format(given.sizes, memory_format)
        assert given.layout is not None
        if wanted is None:
            return False
        axes = zip(given.sizes, given.layout.strides, wanted.strides, strict=True)
        return any(_same(size, 0) for size in given.sizes) or all(
            _same(a, b) or same(size, 1) or same(a, b) for size, a, b in axes
        )

    def of_example(self, tensor: torch.Tensor, sizes: Sizes) -> Layout | None:
        """For a tensor that has these sizes in other runs."""
        if all(isinstance(size, int) for size in sizes):
            return Layout(tensor.stride(), int(tensor.storage_offset()))
        if tensor.is_contiguous():
            return self.dense(sizes)
        order = sorted(range(tensor.ndim), key=lambda axis: -tensor.stride()[axis])
        return self.dense(sizes, order) if tensor.permute(order).is_contiguous() else None

    def viewed(self, given: Type, sizes: Sizes, same: Same = _same) -> Layout | None:
        """The layout of a view with other sizes, if there is one."""
        assert given.layout is not None
        multiply = self._typist.multiply
        if self.fits(given, torch.contiguous_format):
            return Layout(self.dense(sizes).strides, given.layout.offset)
        # From the innermost out: the count and the stride of axes that run on as one would.
        runs: list[list[Extent]] = []
        for size, stride in zip(given.sizes[::-1], given.layout.strides[::-1], strict=True):
            if same(size, 1):
                continue
            if runs and same(stride, multiply(*runs[-1])):
                runs[-1][0] = multiply(runs[-1][0], size)
            else:
                runs.append([size, stride])
        runs = runs or [[1, 1]]
        # Once the outer runs are matched, the rest must fill the last, whatever it looks like.
        outer: list[Extent] = []
        while len(runs) > 1 and sizes and _same(sizes[0], runs[-1][0]):
            outer.append(runs.pop()[1])
            sizes = sizes[1:]
        strides: list[Extent] = []
        taken: Extent = 1
        for size in sizes[::-1]:
            if len(runs) > 1 and same(taken, runs[0][0]) and not same(size, 1):
                runs, taken = runs[1:], 1
            strides.append(multiply(taken, runs[0][1]))
            taken = multiply(taken, size)
        return Layout((*outer, *strides[::-1]), given.layout.offset) if len(runs) == 1 else None

    def of_results(self, facts: Facts, step: Step, shapes: list[Sizes]) -> list[Layout | None]:
        given = [value.type for value in operands(step) if type(value.type) is Type]
        base = facts.base.removesuffix("_") if facts.reshapes else facts.base
        starts = facts.argument(step, "indices") if base == "tensor_split" else None
        if base in _CUTTING or starts is not None or facts.name == "aten::tensor_split.sections":
            return self._pieces(given[0], facts.argument(step, "dim"), shapes, starts)
        if base == "broadcast_tensors":
            return [x.layout and self._expanded(x, y) for x, y in zip(given, shapes, strict=True)]
        if base.startswith("atleast_"):
            return [x.layout and self.viewed(x, y) for x, y in zip(given, shapes, strict=True)]
        if len(shapes) != 1:
            return [None] * len(shapes)
        wanted = facts.argument(step, "memory_format")
        if wanted not in (None, torch.preserve_format) and base in _LIKE - {"to"}:
            return [self.in_format(shapes[0], wanted)]
        if base in _ALWAYS_CONTIGUOUS or (len(shapes[0]) < 4 and _fills_a_new_tensor(facts, step)):
            return [self.dense(shapes[0])]
        if base in _CONTIGUOUS and (base.startswith("new_") or not given):
            return [self.in_format(shapes[0], wanted)]
        if not given or any(each.layout is None for each in given):
            return [None]
        if base in _CONTIGUOUS:
            is_filter = "conv" in base or "pad" in base
            images = given if "cat" in base else given[:1] if is_filter else []
            is_plain = all(map(self._is_plain, given)) and not any(map(_has_two_formats, images))
            return [self.dense(shapes[0]) if is_plain else None]
        is_new = not (facts.is_view or facts.writes or base in MAY_RETURN_SELF)
        if base in _LIKE or (facts.is_pointwise and is_new):
            is_open = base == "to" and wanted not in (None, torch.preserve_format)
            like = given[:1] if base in _LIKE - {"rsub"} else given
            return [None if is_open else self._like(like, shapes[0])]
        return [
            self._view(base, functools.partial(facts.argument, step), step, given[0], shapes[0])
        ]

    def _is_plain(self, given: Type) -> bool:
        return self.fits(given, torch.contiguous_format)

    def _is_row_major(self, given: Type) -> bool:
        """It may have gaps and repeats."""
        order = None if self._is_plain(given) else self._order(given)
        return self._is_plain(given) if order is None else order == sorted(order)

    def _order(self, given: Type) -> list[int] | None:
        """Its axes that step through memory, from the outermost in, unless they interleave."""
        assert given.layout is not None
        sizes, strides = (
            [self._typist.at_long_axes(each) for each in part]
            for part in (given.sizes, given.layout.strides)
        )
        if None in sizes or None in strides:
            return None
        axes = [axis for axis, size in enumerate(sizes) if size != 1 and strides[axis] != 0]
        axes.sort(key=lambda axis: -operator.index(strides[axis]))  # type: ignore[arg-type]
        nested = all(
            strides[outer] > strides[inner] * (sizes[inner] - 1)  # type: ignore[operator]
            for outer, inner in itertools.pairwise(axes)
        )
        return axes if nested else None

    def _like(self, given: list[Type], sizes: Sizes) -> Layout | None:
        given = [each for each in given if each.sizes]
        if all(map(self._is_row_major, given)):
            return self.dense(sizes)
        first = given[0]
        assert first.layout is not None
        order = self._order(first)
        # Among several tensors, or with repeated elements, PyTorch's choice has many cases.
        moving = [axis for axis, size in enumerate(sizes) if not _same(size, 1)]
        if order is None or any(
            (each.sizes, each.layout[0]) != (tuple(sizes), first.layout.strides)  # type: ignore[index]
            for each in given
        ):
            return None
        if sorted(order) != moving:
            return None
        if order == moving:
            return self.dense(sizes)
        return self.dense(sizes, [axis for axis in range(len(sizes)) if axis not in order] + order)

    def _pieces(
        self, given: Type, dim: Any, shapes: list[Sizes], starts: Any
    ) -> list[Layout | None]:
        if given.layout is None or not given.sizes:
            return [None] * len(shapes)
        strides, offset = given.layout
        axis = dim % len(strides)
        found: list[Layout | None] = []
        for index, sizes in enumerate(shapes):
            if starts and index:
                offset = self._moved(given, axis, _extent(starts[index - 1]), is_clamped=True)
            is_whole = len(sizes) == len(strides)
            found.append(Layout(strides if is_whole else _without(strides, axis), offset))
            length = self._typist.multiply(strides[axis], sizes[axis] if is_whole else 1)
            offset = self._typist.add(offset, length)
        return found

    def _view(
        self, base: str, argument: Callable[[str], Any], step: Step, given: Type, sizes: Sizes
    ) -> Layout | None:
        assert given.layout is not None
        strides, offset = given.layout
        if base in _SAME or (base in _PERMUTING and len(sizes) < 2):
            return given.layout
        if base in _PERMUTING:
            # The op itself tells where each axis goes.
            with private.without_interception():
                probe = torch.empty_strided([1] * len(sizes), list(range(1, len(sizes) + 1)))
                order = step.op(probe, *step.args[1:], **step.kwargs).stride()
            return Layout(tuple(strides[axis - 1] for axis in order), offset)
        if base in _VIEWING or base in RESHAPING:
            if argument("dtype") is not None:
                return None
            found = self.viewed(given, sizes)
            is_copy = found is None and base in RESHAPING and given.is_static
            return self.dense(sizes) if is_copy and _all_static(sizes, strides) else found
        if base == "sum_to_size" and tuple(sizes) == given.sizes and sizes:
            return given.layout
        if base == "ravel":
            return self.viewed(given, sizes) if self._is_plain(given) else self.dense(sizes)
        if base == "contiguous":
            wanted = argument("memory_format") or torch.contiguous_format
            wanted = torch.contiguous_format if isinstance(wanted, int) else wanted
            return given.layout if self.fits(given, wanted) else self.in_format(sizes, wanted)
        if base in ("expand", "expand_as", "broadcast_to"):
            return self._expanded(given, sizes)
        if base == "as_strided":
            start = argument("storage_offset")
            return Layout(
                tuple(map(_extent, argument("stride"))), offset if start is None else _extent(start)
            )
        return self._cut(base, argument, given) if given.sizes else None

    def _expanded(self, given: Type, sizes: Sizes) -> Layout | None:
        assert given.layout is not None
        added = len(sizes) - len(given.sizes)
        strides: list[Extent] = [0] * added
        for old, new, stride in zip(given.sizes, sizes[added:], given.layout.strides, strict=True):
            if not _same(old, new) and not isinstance(old, int):
                return None
            strides.append(0 if _same(old, 1) and not _same(new, 1) else stride)
        return Layout(tuple(strides), given.layout.offset)

    def _moved(self, given: Type, axis: int, start: Extent, *, is_clamped: bool) -> Extent:
        """The offset of the elements from `start` on."""
        assert given.layout is not None
        typist, size = self._typist, given.sizes[axis]
        start = typist.add(start, typist.multiply(typist.less(start, 0), size))
        start = typist.min(typist.max(start, 0), size) if is_clamped else start
        return typist.add(given.layout.offset, typist.multiply(start, given.layout.strides[axis]))

    def _cut(self, base: str, argument: Callable[[str], Any], given: Type) -> Layout | None:
        assert given.layout is not None
        typist, (strides, offset), rank = self._typist, given.layout, len(given.sizes)
        if base == "diagonal":
            first, second, shift = (
                argument("dim1") % rank,
                argument("dim2") % rank,
                argument("offset"),
            )
            start = typist.multiply(abs(shift), strides[second if shift > 0 else first])
            kept = [stride for axis, stride in enumerate(strides) if axis not in (first, second)]
            both = typist.add(strides[first], strides[second])
            return Layout((*kept, both), typist.add(offset, start))
        if base not in ("select", "slice", "narrow", "unfold"):
            return None
        axis = argument("dimension" if base == "unfold" else "dim") % rank
        stride = strides[axis]
        start = _extent(argument("index" if base == "select" else "start") or 0)
        if not isinstance(start, int | _core.Size):
            return None
        offset = self._moved(given, axis, start, is_clamped=base == "slice")
        if base == "select":
            return Layout(_without(strides, axis), offset)
        stepped = typist.multiply(stride, _extent(argument("step") or 1))
        window = (stride,) if base == "unfold" else ()
        return Layout((*strides[:axis], stepped, *strides[axis + 1 :], *window), offset)


def _fills_a_new_tensor(facts: Facts, step: Step) -> bool:
    """It is contiguous unless it has the rank of a format for images."""
    if facts.base not in ("pad", "constant_pad_nd"):
        return facts.base in ("cat", "concat")
    # One that only crops clones a view.
    grows = any(type(each) is int and each > 0 for each in facts.argument(step, "pad"))
    return grows and facts.argument(step, "mode") in (None, "constant")


def _has_two_formats(given: Type) -> bool:
    """Then the strides of axes of size 1, which are not followed here, choose the result's."""
    return len(given.sizes) > 2 and (given.sizes[1] == 1 or set(given.sizes[2:]) == {1})


def _without(strides: tuple[Extent, ...], axis: int) -> tuple[Extent, ...]:
    return strides[:axis] + strides[axis + 1 :]


def _extent(argument: Any) -> Any:
    return getattr(argument, "size", argument)


def _all_static(*parts: Sizes) -> bool:
    return all(isinstance(each, int) for part in parts for each in part)
