"""The names and the roles of the tensors that a model holds."""

from __future__ import annotations

import dataclasses
import itertools
from typing import Any

import torch

from opweave._core import InputRole
from opweave._direct.tape import Value
from opweave._frontend.snapshot import Snapshot
from opweave._torch import private


@dataclasses.dataclass(frozen=True)
class Weight:
    """`names` has more than one for a tied weight."""

    value: Value
    tensor: torch.Tensor
    role: InputRole
    names: list[str]


class Holdings:
    def __init__(self, model: torch.nn.Module, snapshot: Snapshot) -> None:
        self.paths: dict[int, str] = {}
        self._snapshot = snapshot
        self._known: dict[int, tuple[InputRole, list[str], int]] = {}
        self._has_attributes = False
        modules = list(model.named_modules(remove_duplicate=False))
        for path, module in modules:
            self.paths.setdefault(id(module), path)
        for index, role in enumerate((InputRole.parameter, InputRole.buffer)):
            for path, module in modules:
                for name, tensor in private.registries(module)[index].items():
                    self._add(tensor, role, f"{path}.{name}" if path else name)

    def _add(self, tensor: Any, role: InputRole, name: str) -> None:
        if tensor is None:
            return
        names = self._known.setdefault(id(tensor), (role, [], len(self._known)))[1]
        if name not in names:
            names.append(name)
        if hasattr(tensor, "__tensor_flatten__"):
            for part in tensor.__tensor_flatten__()[0]:
                self._add(getattr(tensor, part), role, f"{name}.{part}")

    def name(self, found: dict[Value, torch.Tensor]) -> list[Weight]:
        """In the order of the model's `state_dict`, but parameters first."""
        if not self._has_attributes and any(id(x) not in self._known for x in found.values()):
            self._has_attributes = True
            for path, tensor in self._snapshot.tensors.items():
                if id(tensor) not in self._known:
                    self._add(tensor, InputRole.constant, path)
        taken = {name for _, names, _ in self._known.values() for name in names}
        spare = (name for n in itertools.count() if (name := f"constant_{n}") not in taken)
        for tensor in found.values():
            if id(tensor) not in self._known:
                self._add(tensor, InputRole.constant, next(spare))
        ordered = sorted(found.items(), key=lambda each: self._known[id(each[1])][2])
        return [Weight(value, x, *self._known[id(x)][:2]) for value, x in ordered]
