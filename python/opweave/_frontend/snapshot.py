"""What a model holds in Python, so that what running it changes can be found and undone."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import operator
import re
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from opweave._frontend.holders import Holder, holders_of
from opweave._torch import private

_BOOKKEEPING = frozenset(vars(torch.nn.Module()))
# Their objects, such as loggers and graphs, are shared with the rest of the process.
_FOREIGN = sys.stdlib_module_names | {"torch", "numpy", "sympy"}
_PLAIN = (bool, int, float, str, type(None))
_LEAVES = (torch.Tensor, *_PLAIN)
_ROWS = (list, tuple, collections.deque)


class _Slots:
    """The attributes of an object that has `__slots__`, as a dict."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner

    def items(self) -> list[tuple[str, Any]]:
        return [
            (name, getattr(self._owner, name))
            for base in type(self._owner).__mro__
            for name, member in vars(base).items()
            if isinstance(member, types.MemberDescriptorType) and hasattr(self._owner, name)
        ]

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self._owner, name, value)

    def __delitem__(self, name: str) -> None:
        delattr(self._owner, name)


def _modules_behind(function: types.FunctionType | types.MethodType) -> dict[str, Any]:
    """A closure's other variables are not the model's, and are left alone."""
    if isinstance(function, types.MethodType):
        found = {"self": function.__self__}
    else:
        found = {}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with contextlib.suppress(ValueError):  # not assigned yet
                found[name] = cell.cell_contents
    return {name: each for name, each in found.items() if isinstance(each, torch.nn.Module)}


def _containers(value: Any) -> list[Any]:
    if isinstance(value, torch.nn.Module):
        return [*private.registries(value), vars(value)]
    if isinstance(value, (dict, *_ROWS)):
        return [value]
    if isinstance(value, types.FunctionType | types.MethodType):
        return [_modules_behind(value)]
    is_foreign = str(type(value).__module__).partition(".")[0] in _FOREIGN
    is_foreign = is_foreign and not isinstance(value, types.SimpleNamespace)
    if is_foreign or isinstance(value, type | types.ModuleType):
        return []
    slots = [_Slots(value)] if hasattr(type(value), "__slots__") else []
    return [vars(value), *slots] if hasattr(value, "__dict__") else slots


def _items(container: Any) -> dict[Any, Any]:
    return dict(enumerate(container) if isinstance(container, _ROWS) else container.items())


def _holds(container: Any, before: dict[Any, Any]) -> bool:
    now = container if type(container) is dict else _items(container)
    return now.keys() == before.keys() and all(map(operator.is_, now.values(), before.values()))


def _own_keys(items: dict[Any, Any], is_module: bool) -> Iterable[Any]:
    return itertools.filterfalse(_BOOKKEEPING.__contains__, items) if is_module else items


def _path(owner: str, key: Any) -> str:
    return (f"{owner}." if owner else "") + re.sub(r"\W", "_", str(key))


def _put_back(container: Any, before: dict[Any, Any]) -> None:
    now = _items(container)
    changed = [key for key in before if key not in now or now[key] is not before[key]]
    if not isinstance(container, _ROWS):
        for key in now.keys() - before.keys():
            del container[key]
        for key in changed:
            container[key] = before[key]
    elif (changed or len(now) != len(before)) and not isinstance(container, tuple):
        container.clear()
        container.extend(before.values())


class Snapshot:
    """`values` has each tensor and plain value that a model leads to, by its dotted path.

    The way may go through modules, lists, tuples, dicts and plain objects, and through functions
    to the modules that they are bound to.
    """

    def __init__(self, model: Any) -> None:
        # Each container with its items, its owner's path, and whether that is a module.
        self._contents: list[tuple[Any, dict[Any, Any], str, bool]] = []
        modules = model.named_modules() if isinstance(model, torch.nn.Module) else ()
        pending: list[tuple[str, Any]] = list(modules)
        seen = {id(module) for _, module in pending}
        for name, owner in pending:
            is_module = isinstance(owner, torch.nn.Module)
            for container in _containers(owner):
                items = _items(container)
                self._contents.append((container, items, name, is_module))
                for key in _own_keys(items, is_module):
                    value = items[key]
                    if not isinstance(value, _LEAVES) and id(value) not in seen:
                        seen.add(id(value))
                        pending.append((_path(name, key), value))
        self._objects = pending

    def beyond(self) -> Iterator[tuple[str, Any]]:
        """The classes, hooks, functions and other objects that it has met, but does not cover."""
        for path, each in self._objects:
            yield path, type(each) if id(each) in self.opened else each
            if isinstance(each, torch.nn.Module):
                yield from ((path, hook) for hook in private.forward_hooks(each))

    @functools.cached_property
    def opened(self) -> set[int]:
        """The identities of the objects whose contents it covers."""
        covered = {id(container) for container, _, _, _ in self._contents}
        return {
            id(each)
            for _, each in self._objects
            if id(each) in covered or id(getattr(each, "__dict__", None)) in covered
        }

    @functools.cached_property
    def values(self) -> dict[str, Any]:
        return {
            _path(name, key): items[key]
            for _, items, name, is_module in self._contents
            for key in _own_keys(items, is_module)
            if isinstance(items[key], _LEAVES)
        }

    def holders(self) -> list[Holder]:
        return [each for container, _, _, _ in self._contents for each in holders_of(container)]

    def is_intact(self) -> bool:
        """Whether nothing has been assigned since."""
        return all(_holds(container, items) for container, items, _, _ in self._contents)

    @property
    def tensors(self) -> dict[str, torch.Tensor]:
        return {path: x for path, x in self.values.items() if isinstance(x, torch.Tensor)}

    def changes(self, earlier: Snapshot) -> dict[str, Any]:
        """What has been assigned since. What is gone counts as None."""

        def differ(old: Any, new: Any) -> bool:
            comparable = type(old) in _PLAIN and type(new) in _PLAIN
            return old is not new and not (comparable and old == new)

        now = dict.fromkeys(earlier.values) | self.values
        return {path: new for path, new in now.items() if differ(earlier.values.get(path), new)}

    def restore(self) -> None:
        """Undoes assignments, but not writes to a tensor's elements."""
        for container, items, _, _ in self._contents:
            if not _holds(container, items):
                _put_back(container, items)


def _ordinary(values: Iterable[Any]) -> list[torch.Tensor]:
    distinct = {id(each): each for each in values}
    return [
        each
        for each in distinct.values()
        if type(each) in (torch.Tensor, torch.nn.Parameter) and each.layout == torch.strided
        if not (each.is_meta or each.is_quantized or each.is_nested)
    ]


@contextlib.contextmanager
def on_copies(tensors: Iterable[Any]) -> Iterator[None]:
    """Gives the tensors other memory for a while. Those that share a storage still do."""
    copies: dict[int, torch.UntypedStorage] = {}
    with contextlib.ExitStack() as stack:
        for tensor in _ordinary(tensors):
            with torch.inference_mode(tensor.is_inference()):
                original = tensor.data
                storage = original.untyped_storage()
                if private.identity(storage) not in copies:
                    copies[private.identity(storage)] = storage.clone()
                place = original.storage_offset(), original.shape, original.stride()
                stack.callback(setattr, tensor, "data", original)
                tensor.data = original.data.set_(copies[private.identity(storage)], *place)
        yield


@contextlib.contextmanager
def assignments_undone(model: Any) -> Iterator[Snapshot]:
    snapshot = Snapshot(model)
    try:
        yield snapshot
    finally:
        snapshot.restore()


@contextlib.contextmanager
def _writes_undone(tensors: Iterable[Any]) -> Iterator[None]:
    storages = [each.untyped_storage() for each in _ordinary(tensors)]
    views = [torch.empty(0, dtype=torch.uint8, device=each.device).set_(each) for each in storages]
    copies = [each.clone() for each in views]
    try:
        yield
    finally:
        for view, copy in zip(views, copies, strict=True):
            if not torch.equal(view, copy):
                view.copy_(copy)


@contextlib.contextmanager
def left_as_it_is(model: Any, others: Iterable[Any] = ()) -> Iterator[None]:
    """Nothing that runs within reaches the model. `others` are tensors that it does not hold,
    so they cannot be swapped for copies, but they get their elements back."""
    with assignments_undone(model) as held, on_copies(held.values.values()), _writes_undone(others):
        yield
