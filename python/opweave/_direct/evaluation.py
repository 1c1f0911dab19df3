"""Runs a tape on real tensors."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from opweave._direct.tape import Block, Step, Value, arguments, mapped
from opweave._torch import private


@contextlib.contextmanager
def in_earnest() -> Iterator[None]:
    """Ops compute, exactly as they are called, and leave the random generator as it was."""
    with private.without_interception(), torch.no_grad(), torch.random.fork_rng(devices=[]):
        yield


class Evaluation:
    """`leaves` are the inputs and the weights, which it copies, as the tape may write them."""

    def __init__(self, block: Block, leaves: Mapping[Value, Any], *, only_constants: bool) -> None:
        self._block = block
        self._leaves = leaves
        self._only_constants = only_constants
        self._done = 0
        self._values: dict[Value, Any] = {}
        self._storages: dict[int, torch.UntypedStorage] = {}

    def __getitem__(self, value: Value) -> Any:
        """As it is after the steps so far."""
        with in_earnest():
            while self._done < len(self._block.steps):
                step = self._block.steps[self._done]
                if step.is_constant or not self._only_constants:
                    self.run(step)
                self._done += 1
            return self.read(value)

    def read(self, value: Value) -> Any:
        if value not in self._values and value.step is not None:
            self.run(value.step)  # a constant within a block
        elif value not in self._values:
            self._values[value] = self._copy(self._leaves[value])
        return self._values[value]

    def run(self, step: Step) -> None:
        args, kwargs = arguments(step, self.read)
        self._assign(step.results, step.op(*map(self._callable, args), **kwargs))

    def _copy(self, leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            return leaf
        if leaf.is_meta or private.is_fake(leaf):
            raise ValueError("a meta or fake tensor has no values")
        leaf = leaf.detach().resolve_conj().resolve_neg()
        storage = leaf.untyped_storage()
        if private.identity(storage) not in self._storages:
            self._storages[private.identity(storage)] = storage.clone()
        place = leaf.storage_offset(), leaf.shape, leaf.stride()
        return leaf.new_empty(0).set_(self._storages[private.identity(storage)], *place)

    def _callable(self, argument: Any) -> Any:
        if type(argument) is list:
            return list(map(self._callable, argument))
        if type(argument) is not Block:
            return argument

        def call(*given: Any) -> Any:
            self._values.update(zip(argument.inputs, given, strict=True))
            for step in argument.steps:
                self.run(step)
            return mapped(self.read, argument.outputs)

        return call

    def _assign(self, target: Any, result: Any) -> None:
        if type(target) is Value:
            self._values[target] = result
        elif type(target) is list:
            for each, item in zip(target, result, strict=True):
                self._assign(each, item)
