"""Keeps numbers symbolic through `int`, `float`, `len`, `min`, `max` and `math`.

Python lets none of these give a number of another class. So in the few functions where one has
fixed a size, its calls go to a namesake for the next run.
"""

from __future__ import annotations

import builtins
import dis
import functools
import math
import types
from collections.abc import Callable, Mapping
from typing import Any

import torch

from opweave._direct.numbers import FUNCTIONS, SYMBOLIC
from opweave._direct.stand_in import StandIn


def _number(given: Any) -> Any:
    is_live = type(given) is StandIn and given.tape_recorder.is_running
    return given.item() if is_live else given


def _unary(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        number = _number(args[0]) if len(args) == 1 and not kwargs else None
        if not isinstance(number, SYMBOLIC):
            return original(*args, **kwargs)
        return number.node.arithmetic.apply(name, number)

    return call


def _extreme(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        given = args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args
        # Between an int and a float, which of them wins decides the result's type.
        are_ints = all(isinstance(each, int) and type(each) is not bool for each in given)
        are_alike = are_ints or all(isinstance(each, float) for each in given)
        symbolic = [each for each in given if isinstance(each, SYMBOLIC)]
        if kwargs or len(given) < 2 or not symbolic or not are_alike:
            return original(*args, **kwargs)
        return functools.reduce(functools.partial(symbolic[0].node.arithmetic.apply, name), given)

    return call


def _len(given: Any) -> Any:
    return given.shape[0] if type(given) is StandIn and given.ndim else len(given)


def _type(*given: Any, **options: Any) -> Any:
    kind = type(*given, **options)
    if kind is StandIn:
        return torch.Tensor
    if issubclass(kind, SYMBOLIC):
        return given[0].node.pytype
    return given[0].__class__ if kind.__module__.startswith(__package__) else kind


def _pow(base: Any, exponent: Any) -> Any:
    if isinstance(base, SYMBOLIC) or isinstance(exponent, SYMBOLIC):
        return torch.sym_float(base) ** torch.sym_float(exponent)
    return math.pow(base, exponent)


def _log(number: Any, *base: Any) -> Any:
    if not isinstance(number, SYMBOLIC) or base:
        return math.log(number, *base)
    return torch.scalar_tensor(number, dtype=torch.float64).log().item()  # type: ignore[arg-type]


_MATH = {name: _unary(getattr(math, name), f"sym_{name}") for name in FUNCTIONS}
_MATH |= {name: _unary(getattr(math, name), name) for name in ("floor", "ceil", "trunc")}
_MATH |= {"pow": _pow, "log": _log}
_NAMESAKES: dict[int, tuple[str, Any]] = {
    id(original): (f"<opweave {original.__name__}>", twin)
    for original, twin in [
        (int, _unary(int, "trunc")),
        (float, _unary(float, "sym_float")),
        (len, _len),
        (type, _type),
        (min, _extreme(min, "sym_min")),
        (max, _extreme(max, "sym_max")),
        (math, types.SimpleNamespace(**vars(math) | _MATH)),
        *((getattr(math, name), twin) for name, twin in _MATH.items()),
    ]
}
_SUSPECTS = {name.removeprefix("<opweave ")[:-1] for name, _ in _NAMESAKES.values()}


def namesake(function: Any) -> Any:
    return _NAMESAKES.get(id(function), (None, function))[1]


def redirected(code: types.CodeType, scope: Mapping[str, Any]) -> types.CodeType:
    """The code itself, if it has no such call. It needs no source."""
    names, body = list(code.co_names), bytearray(code.co_code)
    for each in dis.get_instructions(code) if _SUSPECTS.intersection(names) else ():
        if each.opname != "LOAD_GLOBAL" or each.arg is None or each.arg > 0xFF:
            continue
        found = scope.get(each.argval, vars(builtins).get(each.argval))
        # The lowest bit says that it is loaded to be called, not for isinstance or as a dtype.
        if id(found) in _NAMESAKES and (each.arg & 1 or found is math):
            name = _NAMESAKES[id(found)][0]
            names += [name] * (name not in names)
            if names.index(name) < 0x80:
                body[each.offset + 1] = names.index(name) << 1 | each.arg & 1
    if body == code.co_code:
        return code
    # These stay, as another thread may be in the middle of a changed function.
    vars(builtins).update(_NAMESAKES.values())
    return code.replace(co_code=bytes(body), co_names=tuple(names))
