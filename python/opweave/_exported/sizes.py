"""PyTorch's symbolic sizes as the core's."""

from __future__ import annotations

import functools
from typing import Any

import sympy
import torch

from opweave import _core
from opweave._exported.guards import bounded_by_others
from opweave._torch import private

_FOLDS = {
    "Add": _core.Sizes.add,
    "Mul": _core.Sizes.multiply,
    "FloorDiv": _core.Sizes.floor_divide,
    "CleanDiv": _core.Sizes.floor_divide,
    "Mod": _core.Sizes.modulo,
    "PythonMod": _core.Sizes.modulo,
    "Min": _core.Sizes.min,
    "Max": _core.Sizes.max,
}
_HIGHEST_POWER = 8


def _bound(value: Any) -> int | None:
    return int(value) if isinstance(value, sympy.Integer) and abs(value) < 2**63 - 2 else None


class SizeReader:
    def __init__(self, sizes: _core.Sizes, exported: torch.export.ExportedProgram) -> None:
        self._sizes = sizes
        self._ranges = exported.range_constraints
        self._bounded_by_others = bounded_by_others(exported)
        self._known: dict[Any, _core.Size | int] = {}

    def read(self, size: int | torch.SymInt) -> _core.Size | int:
        if isinstance(size, int):
            return size
        # Simplifying the expression costs more than all the rest of the walk.
        recorded = private.unsimplified(size)
        if recorded not in self._known:
            self._known[recorded] = self._translate(size.node.expr, size.node.shape_env)
        return self._known[recorded]

    def _translate(self, expression: Any, shape_env: Any) -> _core.Size | int:
        if isinstance(expression, sympy.Integer):
            return int(expression)
        if isinstance(expression, sympy.Symbol):
            bounds = self._ranges.get(expression) or shape_env.var_to_range[expression]
            return self._sizes.symbol(
                expression.name,
                not private.depends_on_data(expression),
                2 if expression in self._bounded_by_others else _bound(bounds.lower),
                _bound(bounds.upper),
                _bound(private.example_sizes(shape_env).get(expression)),
            )
        head, operands = type(expression).__name__, expression.args
        if head in ("Pow", "PowByNatural") and operands[1] in range(1, _HIGHEST_POWER + 1):
            head, operands = "Mul", [operands[0]] * int(operands[1])
        if head in _FOLDS and all(operand.is_integer for operand in operands):
            parts = [self._translate(operand, shape_env) for operand in operands]
            return functools.reduce(functools.partial(_FOLDS[head], self._sizes), parts)
        # By its hint the core knows that it follows from sizes, and not from data.
        hint = _bound(expression.xreplace(private.example_sizes(shape_env)))
        return self._sizes.symbol(str(expression), False, None, None, hint)
