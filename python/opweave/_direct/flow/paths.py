"""The variables of a region, and what a path through it has left."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Collection, Sequence
from types import CellType
from typing import Any

from opweave._direct.arithmetic import Scope
from opweave._direct.flow.journal import Changes, Journal
from opweave._direct.tape import Block
from opweave._frontend.holders import Holder, Items


@dataclasses.dataclass(frozen=True)
class Variables:
    """Those of a region. `live` tells which may be read after the path that has just ended."""

    cells: dict[str, CellType]
    live: Callable[[], Collection[str]]
    # Other functions may read these, so they cannot hold a Flag.
    shared: Collection[str] = ()
    # Those that the region's code can reach; None for all.
    mentioned: Collection[str] | None = None
    # Nothing follows the region: they are the model's results.
    are_results: bool = False
    # The region only runs code unless an earlier one has left early.
    is_guard: bool = False

    def journal(self, outer: Sequence[Journal]) -> Journal:
        roots = self.cells.keys() if self.mentioned is None else sorted(self.mentioned)
        return Journal(map(self.cells.__getitem__, roots), self.cells.values(), outer)

    def dead(self) -> set[str]:
        return self.cells.keys() - self.live()


@dataclasses.dataclass(eq=False)
class Path:
    """One without a block has done nothing."""

    block: Block | None = None
    scope: Scope | None = None
    changes: Changes = dataclasses.field(default_factory=dict)
    dead: Collection[str] = ()

    def items(self, holder: Holder) -> Items:
        return self.changes.get(holder, holder.before)

    def plain_changes(self) -> list[tuple[Holder, Any, Any]]:
        """Each with its holder, which outlasts the journal, and its key."""
        found = []
        for holder, items in self.changes.items():
            lasting = copy.copy(holder)
            lasting.before = {}
            found += [
                (lasting, key, value)
                for key, value in items.items()
                if holder.before.get(key, value) is not value
                if type(value) in (bool, int, float, str, type(None))
            ]
        return found
