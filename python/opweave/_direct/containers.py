"""Lets the objects that hold a call's tensors be flattened, without registering their classes."""

from __future__ import annotations

import collections
import copy
import dataclasses
import types
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opweave._frontend.eager import Eager
from opweave._frontend.sample import Sample
from opweave._frontend.snapshot import assignments_undone
from opweave._torch.private import pytree

_CLOSED = torch.nn.Module, type, types.ModuleType, types.FunctionType, types.MethodType
_MAPPINGS = dict, collections.UserDict


@dataclasses.dataclass(frozen=True)
class _Original:
    kind: type
    value: Any = dataclasses.field(compare=False)


class _Box(dict[Any, Any]):
    """The fields of an object that PyTorch takes for a leaf."""

    def __init__(self, original: _Original, fields: Any) -> None:
        super().__init__(fields)
        self.original = original


def _context(box: _Box) -> list[Any]:
    # As for a dataclass, the names of the fields come first.
    return [list(box), box.original]


pytree.register_pytree_node(
    _Box,
    lambda box: (list(box.values()), _context(box)),
    lambda values, context: _Box(context[1], zip(context[0], values, strict=True)),
    flatten_with_keys_fn=lambda box: (
        [(pytree.MappingKey(key), value) for key, value in box.items()],
        _context(box),
    ),
)


def _fields(given: Any) -> tuple[dict[Any, Any], bool]:
    """Also tells whether all count, or only those that lead to tensors."""
    if isinstance(given, _MAPPINGS):
        return dict(given), True
    if isinstance(given, list | tuple):
        return dict(enumerate(given)), True
    slots = [
        name
        for base in type(given).__mro__
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType) and "__slots__" in vars(base)
    ]
    found = {name: getattr(given, name) for name in slots if hasattr(given, name)}
    return found | getattr(given, "__dict__", {}), dataclasses.is_dataclass(given)


def _has_tensor(tree: Any) -> bool:
    return any(isinstance(leaf, torch.Tensor) for leaf in pytree.tree_leaves(tree))


def boxed(tree: Any, around: tuple[int, ...] = (), *, is_result: bool = False) -> Any:
    """Of a result, a mapping or a dataclass is opened even if it holds only numbers."""

    def box(leaf: Any) -> Any:
        if type(leaf) is torch.Size:
            return tuple(leaf) if is_result else leaf
        if isinstance(leaf, (torch.Tensor, int, float, str, torch.SymBool, *_CLOSED)):
            return leaf
        if id(leaf) in around:
            return None
        fields, is_record = _fields(leaf)
        opens = is_result and is_record
        inner = {k: boxed(v, (*around, id(leaf)), is_result=opens) for k, v in fields.items()}
        if not (opens or _has_tensor(inner)):
            return leaf
        kept = {key: value for key, value in inner.items() if is_record or _has_tensor(value)}
        return _Box(_Original(type(leaf), leaf), kept)

    return pytree.tree_map(box, tree)


def unboxed(tree: Any) -> Any:
    """With a copy of each object, which holds what its box does."""

    def rebuild(box: Any) -> Any:
        if not isinstance(box, _Box):
            return box
        fields, original = unboxed(dict(box)), box.original.value
        if isinstance(original, tuple):
            return tuple.__new__(type(original), fields.values())
        made = copy.copy(original)
        for key, value in fields.items():
            if isinstance(original, (list, *_MAPPINGS)):
                made[key] = value
            else:
                object.__setattr__(made, key, value)
        return made

    return pytree.tree_map(rebuild, tree, is_leaf=lambda node: isinstance(node, _Box))


class OpenSample(Sample):
    def like(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Sample:
        return super().like(*boxed((tuple(args), dict(kwargs))))


class OpenEager(Eager):
    def invoke(self, sample: Sample) -> Any:
        args, kwargs = unboxed(sample.arguments())
        with arguments_kept(args, kwargs):
            return boxed(self.model(*args, **kwargs), is_result=True)


def arguments_kept(*arguments: Any) -> Any:
    """A context after which the objects among the arguments hold what they did before."""
    holder = torch.nn.Module()
    holder.arguments = arguments  # type: ignore[assignment]
    return assignments_undone(holder)
