"""How alike the objects are that paths leave in one place."""

from __future__ import annotations

import collections
import enum
import numbers
from collections.abc import Sequence
from typing import Any

import torch

from opweave._direct.flow.journal import FOREIGN, is_open, package_of
from opweave._direct.flow.lists import Rows, RunList
from opweave._direct.flow.plan import Unjoinable
from opweave._direct.flow.variants import Variant
from opweave._direct.numbers import SYMBOLIC
from opweave._torch.dtypes import element_type

_COMPARABLE = numbers.Number, str, bytes, range, torch.dtype, torch.device, enum.Enum, frozenset
_ZEROS = "0", "0.0"
_CONTAINERS = list, dict, set, collections.deque, collections.UserDict, collections.UserList


def pytype(given: Any) -> Any:
    if isinstance(given, SYMBOLIC):
        return given.node.pytype
    return torch.Tensor if isinstance(given, torch.Tensor) else type(given)


def _described(given: Any) -> str:
    if isinstance(given, torch.Tensor):
        return f"a tensor of {element_type(given.dtype).name} and rank {given.ndim}"
    if given is None or type(given) in (bool, int, float, str):
        return repr(given)
    size = f" of {len(given)}" if type(given) in (list, tuple, dict) else ""
    return f"some {pytype(given).__name__}{size}"


def differing(name: str, first: Any, second: Any) -> Unjoinable:
    one, other = _described(first), _described(second)
    other = "a different one" if one == other else other
    return Unjoinable(f"{name} is {one} on one path, and {other} on another")


def are_equal(first: Any, second: Any) -> bool:
    is_plain = type(first) is type(second) and issubclass(type(first), _COMPARABLE)
    return is_plain and not isinstance(first, SYMBOLIC) and repr(first) == repr(second)


def options_of(given: Any) -> Any:
    """As a Variant has them. Values with the same key can mostly be joined."""
    kind = pytype(given)
    if kind is Variant:
        return given.options
    key: Any = id(given)
    if kind is torch.Tensor:
        key = given.dtype, given.ndim
    elif issubclass(kind, tuple):
        key = kind, len(given)
    elif kind in (int, float, bool, list, RunList, Rows):
        key = kind if kind in (int, float, bool) else list
    elif is_copied(given) or are_equal(given, given):
        key = kind if is_copied(given) else repr(given)
    return {key: (True, given)}


def are_scalars(given: Sequence[Any]) -> bool:
    """Tensors of rank 0, and zeros that stand for such, as an empty sum does."""
    return all(x.ndim == 0 if isinstance(x, torch.Tensor) else repr(x) in _ZEROS for x in given)


def is_copied(given: Any) -> bool:
    """Whether a copy with other contents can stand for it."""
    kind: Any = type(given)
    if issubclass(kind, (*_CONTAINERS, RunList, Rows)) or kind.__name__ == "SimpleNamespace":
        return True
    is_own = is_open(kind) and package_of(kind.__module__) not in FOREIGN
    is_plain = kind.__new__ is object.__new__ and not issubclass(kind, torch.nn.Module)
    return is_own and is_plain and not hasattr(kind, "__copy__")
