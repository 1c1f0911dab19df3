"""What is known of a rewritten function before it runs."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from opweave._rewrite.variables import Names


@dataclasses.dataclass(eq=False)
class Statement:
    """A part is a closure of the function, here given by its position among them."""

    part: int
    # The variables that it mentions.
    names: Names
    # Those that are live if it ends as usual, and however it ends.
    live_after: Names
    live_throughout: Names
    # The loop that its `break` would end.
    loop: Statement | None
    may_exit: bool

    # Of `if`, `for` and `while`. The header gives the test or the iterable.
    header: int = -1
    body: list[Statement] = dataclasses.field(default_factory=list)
    otherwise: list[Statement] = dataclasses.field(default_factory=list)

    # Of a loop. The target takes an item and assigns it.
    target: int = -1
    live_between_rounds: Names = frozenset()
    ends_only_by_return: bool = False
    # Whether the header makes the iterable, which nothing else can then see.
    owns_iterable: bool = False


@dataclasses.dataclass(eq=False)
class Function:
    """`start` takes this, a cell for each variable, and the parts. It gives the running call."""

    start: Callable[..., Any]
    variables: Sequence[str] = ()
    statements: list[Statement] = dataclasses.field(default_factory=list)
    # The first is the function's own. The others stand within `with`, `try` and `match`.
    blocks: list[list[Statement]] = dataclasses.field(default_factory=list)

    def enter(self, readers: Sequence[Any], parts: Sequence[Any]) -> Any:
        """Each reader is a closure of just one variable."""
        return self.start(self, [reader.__closure__[0] for reader in readers], parts)
