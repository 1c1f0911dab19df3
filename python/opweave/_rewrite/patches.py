"""Gives functions other code for a while."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import CodeType, FrameType, FunctionType
from typing import Any, TypeAlias

from opweave._rewrite.source import identity, inner_codes

# Gives the code to run in the place of one, whose globals it is also given.
Change: TypeAlias = Callable[[CodeType, Mapping[str, Any]], CodeType]


def _encloses(outer: CodeType, code: CodeType) -> bool:
    return outer is code or any(_encloses(each, code) for each in inner_codes(outer))


def makers(frame: FrameType) -> list[CodeType]:
    """The frame's code, and that of the callers that make its function anew in each run."""
    codes, caller = [frame.f_code], frame.f_back
    while caller is not None:
        is_near = caller.f_code.co_filename == frame.f_code.co_filename
        codes += [caller.f_code] if is_near and _encloses(caller.f_code, frame.f_code) else []
        caller = caller.f_back
    return codes


class Patches:
    def __init__(self) -> None:
        self._changes: dict[tuple[Any, ...], Change] = {}
        self._originals: dict[FunctionType, CodeType] = {}
        self._sought: list[CodeType] = []
        # By the identity of changed code: that code, and what it was made from.
        self._made: dict[int, tuple[CodeType, CodeType]] = {}

    def __len__(self) -> int:
        return len(self._changes)

    def original(self, code: CodeType) -> CodeType:
        return self._made.get(id(code), (code, code))[1]

    def change_of(self, code: CodeType) -> Change | None:
        return self._changes.get(identity(code))

    def add(self, codes: Iterable[CodeType], change: Change) -> None:
        """Changes the first from the next time on. The others are its makers."""
        first, *others = codes
        self._changes[identity(first)] = change
        self._sought += [first, *others, *map(self.original, (first, *others))]

    def add_within(self, function: FunctionType, code: CodeType, change: Change) -> None:
        """For a function that is at hand, which saves the search for it."""
        self._changes[identity(code)] = change
        self._originals.setdefault(function, function.__code__)

    def _changed(self, code: CodeType, scope: Mapping[str, Any], *around: Any) -> CodeType:
        # The parts of a rewritten lambda pass for that lambda.
        key = identity(code)
        change = None if key in around else self._changes.get(key)
        made = code if change is None else change(code, scope)
        constants = [
            self._changed(each, scope, *around, key) if type(each) is CodeType else each
            for each in made.co_consts
        ]
        if any(new is not old for new, old in zip(constants, made.co_consts, strict=True)):
            made = made.replace(co_consts=tuple(constants))
        self._made[id(made)] = made, code
        return made

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        sought = {id(code) for code in self._sought}
        for function in gc.get_referrers(*self._sought) if sought else ():
            if type(function) is FunctionType and id(function.__code__) in sought:
                self._originals.setdefault(function, self.original(function.__code__))
        self._sought.clear()
        try:
            for function, code in self._originals.items():
                function.__code__ = self._changed(code, function.__globals__)
            yield
        finally:
            for function, code in self._originals.items():
                function.__code__ = code
