"""Finds the functions that ask `type(x) is ...`, which a stand-in cannot answer for itself."""

from __future__ import annotations

import dis
import functools
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

import torch

from opweave._direct import sources
from opweave._direct.symbolic_calls import redirected
from opweave._rewrite.patches import Patches
from opweave._rewrite.source import inner_codes

_COMPARING = "IS_OP", "COMPARE_OP", "CONTAINS_OP", "BINARY_SUBSCR"
# Only a function that names one of these can tell a stand-in from what it stands for.
_CLASSES = {"Tensor", "int", "float", "bool", "list", "tuple"}


@functools.lru_cache(maxsize=4096)
def _asks_type(code: CodeType) -> bool:
    if _CLASSES.isdisjoint(code.co_names) or sources.is_library(code):
        return False
    instructions = list(dis.get_instructions(code))
    calls = [x for x in instructions if (x.opname, x.argval) == ("LOAD_GLOBAL", "type")]
    tests = [x.positions for x in instructions if x.opname in _COMPARING and x.positions]
    lines = {line for x in tests for line in range(x.lineno or 0, (x.end_lineno or 0) + 1)}
    return any(each.positions and each.positions.lineno in lines for each in calls)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in inner_codes(code):
        yield from _codes(inner)


def _functions(members: Iterable[Any], module: Any) -> Iterator[FunctionType]:
    for each in list(members):
        if issubclass(type(each), type) and each.__module__ == module:
            yield from _functions(vars(each).values(), None)
        while type(each) in (FunctionType, staticmethod, classmethod):
            yield from [each] * (type(each) is FunctionType)
            each = getattr(each, "__wrapped__", None)


def _functions_that_ask(seeds: Iterable[Any]) -> Iterator[tuple[FunctionType, CodeType]]:
    """Among these classes and functions, and all that their modules define or import.

    Each comes with the code that asks, which may lie within it.
    """
    found: set[FunctionType] = set()
    modules = set()
    for seed in seeds:
        found.update(_functions([seed], seed.__module__))
        is_function = type(seed) is FunctionType
        scope = seed.__globals__ if is_function else vars(sys.modules.get(seed.__module__, object))
        if id(scope) not in modules and not str(seed.__module__).startswith("torch."):
            modules.add(id(scope))
            found.update(_functions(scope.values(), seed.__module__))
    for function in found:
        for code in _codes(function.__code__):
            if "type" in code.co_names and _asks_type(code):
                yield function, code


def patches_for_type_tests(model: torch.nn.Module) -> Patches:
    modules = list(model.modules())
    classes = {base for kind in set(map(type, modules)) for base in kind.__mro__}
    own = [each for each in modules if not type(each).__module__.startswith("torch.")]
    held = {x for module in own for x in vars(module).values() if type(x) is FunctionType}
    seeds = [x for x in classes if not x.__module__.startswith(("torch.", "builtins"))]
    patches = Patches()
    for function, code in _functions_that_ask([*seeds, *held]):
        patches.add_within(function, code, redirected)
    return patches
