"""A variable whose value is of another kind on each path."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from typing import Any

from opweave._direct.flow.journal import Journalled


@dataclasses.dataclass(eq=False)
class Variant(Journalled):
    """For each kind of value, whether it is the one, and that value. Only a variable holds it."""

    options: dict[Hashable, tuple[Any, Any]]

    def read(self) -> Any:
        """It takes a decision."""
        *others, (_, last) = self.options.values()
        for is_chosen, value in others:
            if is_chosen:
                return value
        return last

    def __bool__(self) -> bool:
        return bool(self.read())
