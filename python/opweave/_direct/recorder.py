"""Puts the ops that forward calls on a tape, and gives it stand-ins for their results."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from opweave import _core
from opweave._direct import sources
from opweave._direct.arithmetic import Arithmetic, Scope
from opweave._direct.decisions import Decisions
from opweave._direct.evaluation import Evaluation, in_earnest
from opweave._direct.facts import MAY_RETURN_SELF, Facts, facts_of
from opweave._direct.inference import Inference
from opweave._direct.numbers import SYMBOLIC, Node
from opweave._direct.stand_in import StandIn
from opweave._direct.tape import LENGTH, Block, ListType, Step, Type, Value
from opweave._torch import private
from opweave._torch.dtypes import element_type
from opweave.errors import CaptureError

aten = torch.ops.aten
WAY_OUT = 'help: change that line, or pass capture="export"'
_PLAIN = {float, bool, str, complex, torch.dtype, torch.device, torch.memory_format, torch.layout}
_SPARSE = torch.sparse_coo, torch.sparse_csr, torch.sparse_csc


class Foreign(Exception):
    """An argument is quantised, sparse, or of a tensor subclass that runs its own ops."""


def is_foreign(tensor: torch.Tensor) -> bool:
    with private.without_torch_function():
        return private.runs_its_own_ops(tensor) or tensor.is_quantized or tensor.layout in _SPARSE


class Recorder:
    """`type_otherwise` and `mend` are those of fallback.py, which calls back in here."""

    def __init__(
        self,
        typist: _core.Typist,
        type_otherwise: Callable[[Recorder, Facts, Step], tuple[Any, bool]],
        mend: Callable[[Recorder, Facts, Step, Any], Any],
    ) -> None:
        self.arithmetic = Arithmetic(typist, self._record_number)
        self.decisions = self.arithmetic.decisions = Decisions(self, self.arithmetic)
        self.inference = Inference(self.arithmetic)
        self.sources = sources.Sources()
        self.block = self.main = Block()
        # What the inputs and the weights are in the example.
        self.leaves: dict[Value, Any] = {}
        self.weights: dict[Value, torch.Tensor] = {}
        # The tensors that forward made of Python's data, each with its original.
        self.literals: dict[Value, torch.Tensor] = {}
        # Those that NumPy was given, each with its data then.
        self.arrays: list[tuple[Value, torch.Tensor]] = []
        # Quantised, packed and sparse weights, each with the plain ones that it consists of.
        self.unpacked: dict[int, tuple[Any, Any]] = {}
        self.modules = ""
        self.epoch = 0
        # How many decompositions lie within each other.
        self.depth = 0
        self.is_running = False
        # The tensors whose strides PyTorch was told without their being known, and from when on.
        self.made_up: dict[Value, tuple[Block, int]] = {}
        # Whether autograd sees the ops, and whether forward has asked for that.
        self.differentiates = self.wants_gradients = False
        # The steps that copy at some sizes only, and the positions among them of those to settle.
        self.doubts: list[Step] = []
        self.settled: set[int] = set()
        # The device and the dtype of autocast, while that is on.
        self.autocast: tuple[str, torch.dtype] | None = None
        # The first thing that went wrong. It counts even if the model catches it.
        self.failure: BaseException | None = None
        self._type_otherwise = type_otherwise
        self._mend = mend
        self._by_identity: dict[int, Value] = {}
        # Held, so that their identities pass to no other tensors.
        self._leftovers: list[StandIn] = []
        self._described: dict[tuple[Any, ...], Any] = {}
        self._evaluations = [
            Evaluation(self.main, self.leaves, only_constants=only) for only in (False, True)
        ]

    @property
    def is_observed(self) -> bool:
        """Whether autograd or vmap must see each op, so that none may be called past them."""
        return self.differentiates or bool(private.are_transforms_active())

    def refusal(self, reason: str) -> CaptureError:
        source = self.sources.current()
        lines = [f"{reason} ({sources.place(source)})", sources.text(source), WAY_OUT]
        error = CaptureError("\n  ".join(filter(None, lines)))
        self.failure = self.failure or error
        return error

    # Values

    def add_leaf(self, kind: Any, example: Any) -> Value:
        value = Value(kind, self.main)
        self.leaves[value] = example
        return value

    def type_of(self, tensor: torch.Tensor, sizes: Any = None) -> Type:
        with private.without_torch_function():
            is_known = element_type(tensor.dtype) is not _core.ElementType.unknown
            if tensor.layout != torch.strided or tensor.is_nested or not is_known:
                kind = "nested" if tensor.is_nested else tensor.layout
                raise self.refusal(f"ONNX cannot hold a {kind} tensor of {tensor.dtype}")
            sizes = tuple(tensor.shape) if sizes is None else sizes
            layout = self.inference.layouts.of_example(tensor, sizes)
            return self.inference.type(tensor.dtype, sizes, layout, tensor.device)

    def held(self, tensor: torch.Tensor) -> Value | None:
        return self._by_identity.get(id(tensor))

    def value_of(self, given: Any) -> Value:
        """Of a tensor, or of a symbolic number's node."""
        if type(given) is Node:
            value = given.value or self.arithmetic.scope.values.get(given)
            if given.arithmetic is not self.arithmetic:
                raise self.refusal("a size is left over from another run of forward")
        elif type(given) is StandIn and given.tape_recorder is self:
            value = given.tape_value
        else:
            value = self._by_identity.get(id(given)) or self._add_weight(given)
        if value is None or not value.block.is_open:
            raise self.refusal("a value has left its branch or loop other than by being returned")
        return value

    def _add_weight(self, given: Any) -> Value:
        tensor = given
        if type(given) is StandIn:
            if given.tape_value.epoch < 0:
                raise self.refusal("forward keeps a tensor of an earlier run outside the model")
            tensor = given.computed()
            self._leftovers.append(given)
        elif is_foreign(given):
            raise Foreign
        elif private.is_transformed(given):
            raise self.refusal("a tensor has left vmap or grad other than by being returned")
        value = self._by_identity[id(given)] = self.add_leaf(self.type_of(tensor), tensor)
        self.weights[value] = tensor
        return value

    def literal(self, tensor: torch.Tensor) -> Any:
        with in_earnest():
            value = self.add_leaf(self.type_of(tensor), tensor.clone())
        value.epoch = self.epoch
        self.literals[value] = tensor
        return self.call(aten.lift_fresh_copy.default, (StandIn.of(self, value),), {})

    def compute(self, value: Value) -> Any:
        """What it is in the example, at this point of forward."""
        is_constant = value.epoch == self.epoch
        if not is_constant and (value.block is not self.main or self.block is not self.main):
            raise self.refusal("within a branch or a loop, Python cannot read a tensor's data")
        try:
            return self._evaluations[is_constant][value]
        except Exception as error:
            reason = f"Python reads a tensor's data, which the example does not give: {error}"
            raise self.refusal(reason) from error

    def show(self, value: Any) -> Any:
        """What the model gets for a new value, or for a list of results."""
        if type(value) is not Value:
            return list(map(self.show, value)) if type(value) is list else value
        if type(value.type) is not Type:
            return self.arithmetic.show(value)
        if not value.type.is_static:
            self.define_sizes(value)
        return StandIn.of(self, value)

    def define_sizes(self, value: Value) -> None:
        defined = self.arithmetic.scope.values
        is_list = type(value.type) is ListType
        sizes = [self.arithmetic.number(value.type.length)] if is_list else value.type.shape
        for axis, size in enumerate(sizes):
            if type(size) is not int and size.node not in defined:
                op, args = (LENGTH, [value]) if is_list else (aten.sym_size.int, [value, axis])
                step = Step(op, args, {}, None, self.modules)
                step.results = defined[size.node] = Value(int, self.block, step, size.node.size)
                self.block.steps.append(step)

    def inner_block(self, scope: Scope | None = None) -> contextlib.AbstractContextManager[Block]:
        return self.resumed(Block(), scope or self.arithmetic.scope.inner())

    @contextlib.contextmanager
    def resumed(self, block: Block, scope: Scope) -> Iterator[Block]:
        outer = self.block, self.arithmetic.scope
        self.block, self.arithmetic.scope, block.is_open = block, scope, True
        try:
            yield block
        finally:
            block.is_open = False
            self.block, self.arithmetic.scope = outer

    # Steps

    def take(self, given: Any, key: list[Any], values: list[Value]) -> Any:
        """An argument as the tape has it. `key` gets all that the types of results depend on."""
        kind = type(given)
        if kind is int or given is None:
            key.append(given)
            return given
        if kind in _PLAIN:
            key.append((kind, given))
            return given
        if kind is list or kind is tuple or kind is torch.Size:
            key.append((list, len(given)))
            return [self.take(item, key, values) for item in given]
        if kind is StandIn or isinstance(given, torch.Tensor):
            value = self.value_of(given)
            key.append(value.type)
        elif isinstance(given, SYMBOLIC) and type(given.node) is Node:
            if given.node.constant is not None:
                return self.take(given.node.constant, key, values)
            value = self.value_of(given.node)
            key.append((value.type, value.size))
        elif kind is Block:
            return given
        elif kind is Value:
            value = given
        elif kind is torch.Generator:
            return self.take(None, key, values)
        elif kind is torch.ScriptObject:
            raise Foreign
        else:
            raise self.refusal(f"an op takes a {kind.__name__}, which has no ONNX form")
        values.append(value)
        return value

    def taken(self, given: Any) -> Any:
        return self.take(given, [], [])

    def record(self, op: Any, args: Any, described: Any) -> Step:
        """A step whose results the caller can describe."""
        values: list[Value] = []
        step = Step(op, self.take(args, [], values), {}, self.sources.current(), self.modules)
        step.is_constant = bool(values) and all(each.epoch == self.epoch for each in values)
        step.is_constant &= not any(type(each) is Block for each in step.args)
        step.results = self.results(step, described)
        self.block.steps.append(step)
        return step

    def _record_number(self, op: Any, args: Any, kind: type, size: Any) -> Value:
        value: Value = self.record(op, args, kind).results
        value.size = size
        return value

    def results(self, step: Step, described: Any) -> Any:
        kind = type(described)
        epoch = self.epoch if step.is_constant else -1
        if kind is Type or kind is type:
            return Value(described, self.block, step, None, epoch)
        if kind is _core.Size:
            return Value(int, self.block, step, described, epoch)
        return [self.results(step, item) for item in described] if kind is list else described

    def call(self, op: Any, args: Any, kwargs: Any, count: int = 0) -> Any:
        """`count` tells how many results there are, where that follows from dynamic sizes."""
        facts = facts_of(op)
        if not facts.returned and not facts.writes:
            return None
        key: list[Any] = [facts, count, self.autocast, torch.get_default_dtype()]
        values: list[Value] = []
        take, epoch = self.take, self.epoch
        step = Step(
            op, [take(x, key, values) for x in args], {}, self.sources.current(), self.modules
        )
        for name, given in kwargs.items():
            key.append(name)
            step.kwargs[name] = take(given, key, values)
        step.is_constant = not facts.is_random and all(x.epoch == epoch for x in values)
        if facts.writes and not (step.is_constant and self.block is self.main):
            self.epoch += 1
        described = self._described.get(tuple(key))
        if described is None:
            described, is_general = self._describe(facts, step, count)
            if is_general:
                self._described[tuple(key)] = described
        step.results = self.results(step, described)
        self.block.steps.append(step)
        if facts.base in MAY_RETURN_SELF or ("memory_format" in kwargs and facts.is_view):
            _note_twins(values, step.results)
        if len(facts.returned) == 1:
            return self._hand_over(facts, 0, step.results, args, kwargs)
        handed = [self._hand_over(facts, i, x, args, kwargs) for i, x in enumerate(step.results)]
        return tuple(handed) or None

    def _describe(self, facts: Facts, step: Step, count: int) -> tuple[Any, bool]:
        if None not in facts.returned and not facts.reshapes:
            written = [facts.argument(step, name or "") for name in facts.returned]
            types = [each.type if type(each) is Value else None for each in written]
            return types[0] if len(types) == 1 else types, True
        if not facts.returned:
            return [], True
        found = self.inference.infer(facts, step, count)
        if found is None:
            return self._type_otherwise(self, facts, step)
        if self.autocast or torch.get_default_dtype() != torch.float32:
            mended = self._mend(self, facts, step, found[0])
            if mended is not None:
                return mended, False
        return found

    def _hand_over(self, facts: Facts, index: int, result: Any, args: Any, kwargs: Any) -> Any:
        name = facts.returned[index]
        if name is None:
            shown = self.show(result)
            is_forced = facts.plain[index] and isinstance(shown, SYMBOLIC)
            return self.decisions.fix(shown.node) if is_forced else shown
        target = facts.among(args, kwargs, name)
        if facts.reshapes and type(result) is Value:
            old = self.value_of(target)
            is_out = name in kwargs
            if is_out and old.type.sizes == result.type.sizes:
                result.type = old.type
            elif type(target) is not StandIn or old.has_twin or old.block is not self.block:
                raise self.refusal(
                    f"{facts.name} changes the shape of a tensor that may have other names"
                )
            else:
                target.tape_value = result
                self.define_sizes(result)
        return target


def _note_twins(given: list[Value], results: Any) -> None:
    for result in results if type(results) is list else [results]:
        for value in given:
            if type(value.type) is Type and value.type.dtype == result.type.dtype:
                could_be_same = len(value.type.sizes) == len(result.type.sizes)
                value.has_twin |= could_be_same
                result.has_twin |= could_be_same
