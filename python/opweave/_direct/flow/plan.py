"""What the runs of forward so far have taught about where to fork."""

from __future__ import annotations

import enum
from collections.abc import Callable, Hashable, Mapping
from types import CodeType, FrameType, FunctionType
from typing import Any, NoReturn, TypeAlias

from opweave._direct.tape import Place, Source, place_of
from opweave._rewrite import patches, rewriter, source

# A region is code that can be run again for another answer: a statement, with which part of it.
Region: TypeAlias = Hashable


class Replan(BaseException):
    """The plan has changed, and this run is of no more use."""


class Unjoinable(Exception):
    """Says why the paths through a region cannot become one again."""


class Caution(enum.IntEnum):
    """Each level is tried if the one before gives no model."""

    none = 0
    # An op may need a constant.
    constants_stay_apart = 1
    no_subgraphs = 2
    no_forks = 3
    code_as_it_is = 4


class Plan:
    """`start` is what a rewritten function calls; see `_rewrite.statements.Function`.

    `first_patches` gives those that even the most cautious run needs.
    """

    def __init__(
        self, start: Callable[..., Any], first_patches: Callable[[], patches.Patches]
    ) -> None:
        self.patches = first_patches()
        self._first_patches, self._first_count = first_patches, len(self.patches)
        # The regions that fork, and those that cannot, with the reasons.
        self.armed: set[Region] = set()
        self.failed: dict[Region, str] = {}
        # Where a decision may become a formula, but no If or Loop.
        self.flattened: dict[Place, str] = {}
        # Where the example's answer is taken without a try.
        self.assumed: dict[Place, str] = {}
        self.caution, self.reason = Caution.none, ""
        self.has_changed = False
        # Whether a variable may hold a Variant.
        self.has_variants = False
        self._start = start
        self._rewritten: dict[Any, Any] = {}

    def forks_at(self, region: Region, *, is_armed: bool = False) -> bool:
        is_wanted = (is_armed or region in self.armed) and region not in self.failed
        return is_wanted and self.caution < Caution.no_forks

    def arm(self, region: Region) -> None:
        self.armed.add(region)
        self.has_changed = True

    def fail(self, region: Region, reason: str) -> NoReturn:
        self._give_up(self.failed, region, reason)

    def assume(self, where: Source, reason: str) -> NoReturn:
        self._give_up(self.assumed, place_of(where), reason)

    def _give_up(self, table: dict[Any, str], key: Any, reason: str) -> NoReturn:
        # After a change the run has gone on by guesses, which prove nothing.
        if not self.has_changed:
            if key in table:  # that has not helped
                self.retreat(reason, Caution.no_forks)
            table[key] = reason
        self.has_changed = True
        raise Replan

    def try_variants(self) -> None:
        """The last means before an assumption, as each use of such a variable is a branch."""
        if not self.has_variants:
            self.has_variants = self.has_changed = True
            self.failed.clear()
            raise Replan

    def why_no_subgraph(self, where: Source) -> str | None:
        is_wary = self.caution >= Caution.no_subgraphs
        return self.flattened.get(place_of(where)) or (self.reason if is_wary else None)

    def rewrite(self, frame: FrameType) -> str | None:
        """Has the frame's function rewritten from the next run on, or tells why it cannot be."""
        key = source.identity(frame.f_code)
        if key not in self._rewritten:
            try:
                original = self.patches.original(frame.f_code)
                self._rewritten[key] = rewriter.rewrite(original, self._start)
            except source.Unreadable as error:
                self._rewritten[key] = str(error)
            else:
                self.patches.add(patches.makers(frame), self._rewritten_code)
                self.has_changed = True
        found = self._rewritten[key]
        if isinstance(found, str) or self.has_changed:
            return found if isinstance(found, str) else None
        return f"{frame.f_code.co_name} is made anew in each run"

    def own_function(self, function: Any, where: Source) -> Any:
        """One of ours, rewritten. Each place that uses it has its own regions."""
        key = function, place_of(where)
        if key not in self._rewritten:
            self._rewritten[key] = rewriter.rewrite(function.__code__, self._start)
        return FunctionType(self._rewritten[key], function.__globals__)

    def _rewritten_code(self, code: CodeType, _scope: Mapping[str, Any]) -> Any:
        return self._rewritten[source.identity(code)]

    def retreat(self, reason: str, limit: Caution) -> bool:
        """Takes the next level of caution, if there is one up to `limit` that can matter."""
        is_untouched = len(self.patches) == self._first_count and not self._rewritten
        if self.caution >= limit or is_untouched:
            return False
        has_forks = any(type(each) is CodeType for each in self._rewritten.values())
        level = Caution(self.caution + 1) if has_forks else Caution.code_as_it_is
        if level > limit:
            return False
        self.caution, self.reason = level, self.reason or reason
        if level is Caution.code_as_it_is:
            self.patches = self._first_patches()
        return True
