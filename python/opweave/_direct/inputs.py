"""Gives the example's dynamic axes their symbols."""

from __future__ import annotations

import dataclasses
from typing import Any

from opweave import _core
from opweave._direct.tape import Extent
from opweave._frontend.axes import Axes, axis_name
from opweave._frontend.sample import Sample
from opweave.errors import CaptureError


@dataclasses.dataclass(frozen=True)
class Symbol:
    name: str
    lowest: int
    highest: int | None
    example: int


@dataclasses.dataclass(frozen=True)
class Axis:
    """Its size is `factor * symbol + offset`."""

    symbol: Symbol
    factor: int = 1
    offset: int = 0

    def size(self, typist: _core.Typist) -> Extent:
        given = self.symbol
        symbol = typist.symbol(given.name, True, given.lowest, given.highest, given.example)
        return typist.add(typist.multiply(symbol, self.factor), self.offset)


def _bound(declared: Any, name: str) -> int | None:
    found = getattr(declared, name, None)
    return found if isinstance(found, int) else None


def int_symbol(typist: _core.Typist, leaf: int, declared: Any, example: int) -> _core.Size:
    """It may be negative. The model would not check a minimum of 2 or less."""
    lowest = _bound(declared, "min") or 0
    bounds = lowest if lowest > 2 else None, _bound(declared, "max")
    return typist.symbol(f"int{leaf}", True, *bounds, example)


def read_axes(sample: Sample, axes: Axes) -> dict[tuple[int, int], Axis]:
    """Axes of one name share a symbol. A plain name that the example contradicts only names."""
    named: dict[str, Symbol] = {}
    found: dict[tuple[int, int], Axis] = {}
    for (leaf, axis), declared in axes.items():
        size = sample.leaves[leaf].shape[axis]
        root = getattr(declared, "root", declared)
        offset = declared.fn(0) if root is not declared else 0
        factor = declared.fn(1) - offset if root is not declared else 1
        example, rest = divmod(size - offset, factor)
        lowest, highest = _bound(root, "min") or 0, _bound(root, "max")
        symbol = Symbol(f"s{len(found)}", lowest, highest, example)
        name = axis_name(root)
        first = named.setdefault(name, symbol) if name else symbol
        # As for torch.export, a minimum of 2 or less is none.
        is_outside = (example < lowest and lowest > 2) or (
            highest is not None and example > highest
        )
        if rest or example < 0 or is_outside or (first.example != example and root is not name):
            raise CaptureError(
                f"axis {axis} of an input has the size {size} in the example, which does not fit "
                f"{declared!r}\n  help: change the example, or dynamic_shapes"
            )
        found[leaf, axis] = Axis(first if first.example == example else symbol, factor, offset)
    return found
