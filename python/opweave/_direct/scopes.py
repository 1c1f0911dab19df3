"""Follows which of the model's modules are being called."""

from __future__ import annotations

import collections
import contextlib
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch

from opweave._direct.recorder import Recorder, is_foreign
from opweave._direct.stand_in import StandIn
from opweave._direct.tape import Value
from opweave._frontend.names import class_name
from opweave._torch.patching import patched
from opweave._torch.private import pytree


class ModuleCall(NamedTuple):
    path: str
    inputs: list[Value]
    outputs: list[Value]


@contextlib.contextmanager
def module_scopes(
    recorder: Recorder, paths: Mapping[int, str], calls: list[ModuleCall] | None
) -> Iterator[None]:
    """`paths` are by the modules' identities. `calls` gets the tensors that go in and out."""
    thread, original = threading.get_ident(), torch.nn.Module.__call__
    counts: collections.Counter[str] = collections.Counter()

    def tensors(tree: Any) -> list[Value]:
        found = (leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor))
        return [
            recorder.value_of(each)
            for each in found
            if type(each) is StandIn or not is_foreign(each)
        ]

    def call(module: torch.nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        path = paths.get(id(module))
        if path is None or threading.get_ident() != thread:
            return original(module, *args, **kwargs)
        outer, count = recorder.modules, counts[path]
        counts[path] += 1
        again = f"@{count}" if count else ""
        frame = f"{id(module)}{again},{path},{class_name(type(module))}"
        recorder.modules = f"{outer};{frame}" if outer else frame
        try:
            if calls is None or recorder.block is not recorder.main:
                return original(module, *args, **kwargs)
            inputs = tensors((args, kwargs))
            result = original(module, *args, **kwargs)
            calls.append(ModuleCall(path + again, inputs, tensors(result)))
            return result
        finally:
            recorder.modules = outer

    with patched(torch.nn.Module, "__call__", call):
        yield
