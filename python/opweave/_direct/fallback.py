"""Asks PyTorch for the types of results that the core's rows do not tell."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable
from typing import Any

import torch

from opweave._direct.arithmetic import Scope
from opweave._direct.evaluation import in_earnest
from opweave._direct.facts import Facts, facts_of
from opweave._direct.inference import leaves
from opweave._direct.interception import intercepting
from opweave._direct.recorder import Recorder, aten
from opweave._direct.stand_in import StandIn
from opweave._direct.tape import Block, Step, Type, Value, arguments, operands
from opweave._torch import private
from opweave._torch.dtypes import element_type
from opweave._torch.ops import decomposition_of

_DEEPEST = 6


def _rehearse(recorder: Recorder, step: Step, function: Callable[..., Any]) -> Block | None:
    """A block of what `function` does with the step's arguments, if that holds at every size."""
    decisions = recorder.decisions
    before = recorder.failure, decisions.may_assume, recorder.modules
    decisions.may_assume, recorder.modules = False, step.modules
    recorder.depth += 1
    try:
        with recorder.inner_block(Scope()) as block:
            # The step's own block may have ended.
            own = {x: Value(x.type, block, size=x.size) for x in operands(step)}
            block.inputs = list(own.values())
            args, kwargs = arguments(
                step, dict(zip(own, recorder.show(block.inputs), strict=True)).get
            )
            # The mode of functions would send a composite op's kernel back to the op.
            with intercepting(recorder), private.without_torch_function():
                result = function(*args, **kwargs)
            block.outputs = [recorder.taken(result)]
        return block if recorder.failure is before[0] else None
    except Exception:
        return None
    finally:
        recorder.failure, decisions.may_assume, recorder.modules = before
        recorder.depth -= 1


def decompose(recorder: Recorder, step: Step) -> Block | None:
    """The block takes the step's operands, each once."""
    function = decomposition_of(step.op) if recorder.depth < _DEEPEST else None
    if step.pieces is None and function is not None:
        block = _rehearse(recorder, step, function)
        if block is not None and all(piece.op is not step.op for piece in block.steps):
            step.pieces = block
    return step.pieces


def _by_fake_kernel(recorder: Recorder, step: Step) -> Block | None:
    def new_dynamic_size(*, min: int = 0, max: int | None = None) -> Any:
        size = recorder.arithmetic.new_symbol(min, max, None)
        return recorder.show(Value(int, recorder.block, size=size))

    kernel = private.fake_kernel(step.op)
    if kernel is None:
        return None
    context = types.SimpleNamespace(
        new_dynamic_size=new_dynamic_size, create_unbacked_symint=new_dynamic_size
    )
    with private.fake_kernel_context(context):
        return _rehearse(recorder, step, kernel)


def _outcome(output: Any) -> Any:
    if type(output) is list:
        return list(map(_outcome, output))
    if type(output) is not Value:
        return output
    if type(output.type) is Type:
        return output.type.dtype, output.type.sizes
    return output.size if output.type is int else output.type


def example_of(recorder: Recorder, value: Value, device: Any) -> Any:
    """A tensor of ones with the example's shape, or the example's number."""

    def number(each: Value) -> Any:
        hint = recorder.decisions.hint(each)
        return recorder.compute(each) if hint is None else hint

    if type(value.type) is not Type:
        return number(value)
    sizes: Any = value.type.shape
    shape = [x if type(x) is int else number(recorder.value_of(x.node)) for x in sizes]
    return torch.ones(shape, dtype=value.type.dtype, device=device)


def _on_examples(recorder: Recorder, facts: Facts, step: Step) -> tuple[Any, bool]:
    """The op's result, and whether its shapes follow from those of the arguments."""
    with in_earnest(), contextlib.suppress(Exception):
        args, kwargs = arguments(step, lambda value: example_of(recorder, value, "meta"))
        placed = {"device": "meta"} if "device" in facts.parameters[len(args) :] else {}
        result = step.op(*args, **kwargs | placed)
        if all(
            x is None or isinstance(x, torch.Tensor) for x in private.pytree.tree_leaves(result)
        ):
            return result, True
    real = {value: recorder.compute(value) for value in operands(step)}
    with in_earnest():
        args, kwargs = arguments(
            step, private.pytree.tree_map_only(torch.Tensor, torch.clone, real).get
        )
        return step.op(*args, **kwargs), False


def _byexample_of(recorder: Recorder, facts: Facts, step: Step) -> Any:
    """Each size that might differ in another run is left open."""
    result, follows_shapes = _on_examples(recorder, facts, step)
    given = operands(step)
    is_static = all(type(x.type) is Type and x.type.is_static for x in given)
    is_fixed = (follows_shapes and is_static) or step.is_constant
    arithmetic = recorder.arithmetic

    def outcome(item: Any) -> Any:
        if isinstance(item, list | tuple):
            return list(map(outcome, item))
        if isinstance(item, torch.Tensor):
            with in_earnest():
                recorder.type_of(item)
                sizes = [x if is_fixed else arithmetic.new_symbol(0, None, x) for x in item.shape]
                return item.dtype, sizes
        if type(item) is int:
            return arithmetic.new_symbol(None, None, item)
        if item is not None and type(item) not in (float, bool):
            raise recorder.refusal(f"{facts.name} gives a {type(item).__name__}")
        return None if item is None else type(item)

    if not is_fixed and any(
        isinstance(x, list) for x in (result if type(result) is tuple else [result])
    ):
        raise recorder.refusal(f"how many results {facts.name} gives depends on the run")
    return outcome(result)


def type_otherwise(recorder: Recorder, facts: Facts, step: Step) -> tuple[Any, bool]:
    block = _by_fake_kernel(recorder, step) or decompose(recorder, step)
    found = _byexample_of(recorder, facts, step) if block is None else _outcome(block.outputs[0])
    return recorder.inference.describe(facts, step, found, {}), False


def _dtypes(described: Any) -> list[torch.dtype]:
    return [each.dtype for each in leaves(described) if isinstance(each, Type | torch.Tensor)]


def mend(recorder: Recorder, facts: Facts, step: Step, described: Any) -> Any:
    """Rows know neither of autocast within an op, nor of another default dtype than float32.

    So the step's arguments are changed to give PyTorch's dtype. None if they do already.
    """
    default, autocast = torch.get_default_dtype(), recorder.autocast
    inferred = _dtypes(described)
    is_hidden = autocast is not None and private.is_composite(step.op)
    if facts.is_view or facts.writes or not (is_hidden or default != torch.float32):
        return None
    if not any(each.is_floating_point or each.is_complex for each in inferred):
        return None
    device = autocast[0] if autocast and is_hidden else "meta"
    with in_earnest():
        args, kwargs = arguments(step, lambda value: example_of(recorder, value, device))
        try:
            with torch.autocast(*autocast) if autocast else contextlib.nullcontext():
                wanted = _dtypes(private.pytree.tree_leaves(step.op(*args, **kwargs)))
        except Exception as error:
            if all(x.type.dtype == inferred[0] for x in operands(step) if type(x.type) is Type):
                return None
            raise recorder.refusal(f"the dtype that {facts.name} gives is not known") from error
    if wanted == inferred:
        return None

    def cast(value: Value) -> Any:
        is_cast = type(value.type) is Type and value.type.dtype.is_floating_point == is_hidden
        if not is_cast or value.type.dtype == torch.float64:
            return value
        return recorder.taken(
            recorder.call(aten.to.dtype, (StandIn.of(recorder, value), wanted[0]), {})
        )

    if "dtype" in facts.parameters[len(step.args) :] and step.kwargs.get("dtype") is None:
        step.kwargs["dtype"] = wanted[0]
    else:
        step.args, step.kwargs = arguments(step, cast)
    found = recorder.inference.infer(facts, step)
    if found is None or _dtypes(found[0]) != wanted:
        name = element_type(wanted[0]).name
        raise recorder.refusal(
            f"{facts_of(step.op).name} gives {name} here, which it cannot in ONNX"
        )
    return found[0]
