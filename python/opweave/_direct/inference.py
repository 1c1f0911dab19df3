"""The types of an op's results, as the core's own rows give them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from opweave import _core
from opweave._direct.arithmetic import Arithmetic
from opweave._direct.facts import Facts
from opweave._direct.layouts import Layouts
from opweave._direct.tape import Extent, Layout, Step, Type, Value, operands
from opweave._torch.dtypes import element_type, torch_dtype
from opweave._torch.ops import literal

_CPU = torch.device("cpu")
_KINDS = {float: _core.Kind.floating, bool: _core.Kind.boolean}
_CLASSES = {kind: pytype for pytype, kind in _KINDS.items()}
_UNBOUNDED = 1 << 62


def leaves(tree: Any) -> list[Any]:
    return [leaf for item in tree for leaf in leaves(item)] if type(tree) is list else [tree]


class Inference:
    """A description of results is a Type, a size, `float`, `bool`, a constant, or a list."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.layouts = Layouts(arithmetic.typist)
        self._arithmetic = arithmetic
        self._typist = arithmetic.typist
        self._types: dict[tuple[Any, ...], Type] = {}
        # For the size that several broadcast to, those; and the other way round.
        self._parts: dict[Extent, frozenset[Extent]] = {}
        self._joined: dict[frozenset[Extent], _core.Size] = {}

    def type(
        self, dtype: torch.dtype, sizes: Sequence[Extent], layout: Layout | None, device: Any
    ) -> Type:
        key = dtype, tuple(sizes), layout, device
        found = self._types.get(key)
        if found is None:
            shape = torch.Size([self._arithmetic.number(size) for size in sizes])
            recording = _core.Recording(element_type(dtype), sizes)
            is_static = all(isinstance(size, int) for size in sizes)
            found = self._types[key] = Type(*key, shape, recording, is_static)
        return found

    def infer(self, facts: Facts, step: Step, count: int = 0) -> tuple[Any, bool] | None:
        """Also tells whether every call on the same types has just these results."""
        found = self._ask(facts, step, count, at_example=False)
        if found is None:
            return None
        sizes = [size for leaf in leaves(found) for size in _sizes_of(leaf)]
        new = [x for x in sizes if isinstance(x, _core.Size) and self._typist.has_new_symbol(x)]
        renamed: dict[Any, Any] = {}
        is_general = not new
        if new:
            example = self._ask(facts, step, count, at_example=True)
            hints = [size for leaf in leaves(example) for size in _sizes_of(leaf)]
            known = dict(zip(sizes, hints, strict=False)) if len(hints) == len(sizes) else {}
            is_general = facts.is_pointwise and not facts.is_random and type(found) is tuple
            for size in dict.fromkeys(new):
                hint = known.get(size) if isinstance(known.get(size), int) else None
                parts = self._broadcast_parts(step, sizes, size) if is_general else None
                renamed[size] = self._symbol(size, hint, parts)
        return self.describe(facts, step, found, renamed), is_general

    def describe(self, facts: Facts, step: Step, found: Any, renamed: dict[Any, Any]) -> Any:
        """`found` has (dtype, sizes) for each tensor."""
        tensors = [leaf for leaf in leaves(found) if type(leaf) is tuple]
        shapes: list[Any] = [[renamed.get(size, size) for size in sizes] for _, sizes in tensors]
        try:
            layouts = self.layouts.of_results(facts, step, shapes)
        except OverflowError:  # as from a step of 2**62
            layouts = [None] * len(shapes)
        placed = zip(shapes, layouts, strict=True)
        device = _device(facts, step)

        def one(item: Any) -> Any:
            if type(item) is list:
                return list(map(one, item))
            if type(item) is not tuple:
                return _CLASSES[item] if type(item) is _core.Kind else renamed.get(item, item)
            dtype = item[0] if type(item[0]) is torch.dtype else torch_dtype(item[0].value)
            assert dtype is not None
            return self.type(dtype, *next(placed), device)

        return one(found)

    def _broadcast_parts(self, step: Step, sizes: list[Any], size: Extent) -> frozenset[Extent]:
        axis = sizes.index(size) - len(sizes)
        shapes = [value.type.sizes for value in operands(step) if type(value.type) is Type]
        met = [shape[axis] for shape in shapes if len(shape) >= -axis and shape[axis] != 1]
        return frozenset().union(*(self._parts.get(each, {each}) for each in met))

    def _symbol(self, like: Extent, hint: int | None, parts: frozenset[Extent] | None) -> Any:
        if parts in self._joined:
            return self._joined[parts]
        lowest, highest = (x if abs(x) < _UNBOUNDED else None for x in self._typist.range(like))
        name = f"b{len(self._joined)}" if parts else ""
        symbol = self._arithmetic.new_symbol(lowest, highest, hint, name)
        if parts:
            self._joined[parts], self._parts[symbol] = symbol, parts
        return symbol

    def _ask(self, facts: Facts, step: Step, count: int, *, at_example: bool) -> Any:
        def size(given: Extent) -> Extent:
            hint = self._typist.hint(given) if at_example else None
            return given if hint is None else hint

        def spell(given: Any) -> Any:
            if type(given) is list:
                return list(map(spell, given))
            if type(given) is not Value:
                return float(given) if type(given) is int and abs(given) >> 63 else literal(given)
            kind = given.type
            if type(kind) is not Type:
                return _KINDS[kind] if given.size is None or kind is bool else size(given.size)
            if kind.is_static or not at_example:
                return kind.recording
            return _core.Recording(element_type(kind.dtype), list(map(size, kind.sizes)))

        keywords = [""] * len(step.args) + list(step.kwargs)
        given = spell([*step.args, *step.kwargs.values()])
        found = self._typist.infer(facts.name, given, keywords, count)
        return None if found is None else found[0]


def _sizes_of(leaf: Any) -> list[Any]:
    return list(leaf[1]) if type(leaf) is tuple else [leaf]


def _device(facts: Facts, step: Step) -> torch.device:
    named = facts.argument(step, "device")
    if named is not None:
        return torch.device(named)
    devices: list[torch.device] = [x.type.device for x in operands(step) if type(x.type) is Type]
    if facts.base in ("to", "type_as"):
        return devices[-1]
    return next((each for each in devices if each != _CPU), _CPU)
