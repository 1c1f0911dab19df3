"""torch.cond and its kin. Each function that they are given runs once, into a block."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from opweave._direct.aliases import may_write
from opweave._direct.numbers import SYMBOLIC
from opweave._direct.recorder import Recorder
from opweave._direct.tape import Block, Operator, Type, Value
from opweave._torch import private
from opweave._torch.private import pytree


def _run_cond(condition: Any, first: Any, second: Any, _operands: Any) -> Any:
    return first() if condition else second()


def _run_switch(index: Any, arms: Any, _operands: Any) -> Any:
    return arms[min(max(int(index), 0), len(arms) - 1)]()


def _run_while(goes_on: Any, body: Any, carried: Any, _captured: Any) -> Any:
    while goes_on(*carried)[0]:
        carried = body(*carried)
    return carried


def _run_scan(body: Any, carried: Any, scanned: Any, _captured: Any = ()) -> Any:
    rounds = []
    for rows in zip(*scanned, strict=True):
        results = body(*carried, *rows)
        carried = results[: len(carried)]
        rounds.append(results[len(carried) :])
    return [*carried, *map(torch.stack, zip(*rounds, strict=True))]


_COND = Operator("higher_order::cond", _run_cond)
_SWITCH = Operator("higher_order::switch", _run_switch)
_WHILE = Operator("higher_order::while_loop", _run_while)
_SCAN = Operator("higher_order::scan", _run_scan)


def _block(
    recorder: Recorder, function: Callable[..., Any], inputs: Sequence[Any], fact: Any = None
) -> tuple[Block, Any]:
    """`inputs` describes the function's arguments. Also gives how its results are nested."""
    with recorder.inner_block() as block:
        if fact is not None:
            recorder.arithmetic.learn(*fact)
        for each in inputs:
            size = recorder.arithmetic.new_symbol(None, None, None) if each is int else None
            block.inputs.append(Value(each, block, size=size))
        results, spec = pytree.tree_flatten(function(*recorder.show(block.inputs)))
        block.outputs = recorder.taken(results)
    if may_write(block, set(block.inputs)):
        raise recorder.refusal("the body of a loop writes to its arguments")
    return block, spec


def _kind(given: Any) -> Any:
    return given.type if type(given) is Value else type(given)


def _loose(recorder: Recorder, kind: Any, sizes: Any = None) -> Any:
    """How a tensor lies in memory may differ from one path to another."""
    if type(kind) is not Type:
        return kind
    sizes = kind.sizes if sizes is None else sizes
    return recorder.inference.type(kind.dtype, sizes, None, kind.device)


def _outer_size(recorder: Recorder, sizes: Sequence[Any]) -> Any:
    """One size for what a block gives, which may be of its own making."""
    arithmetic, size = recorder.arithmetic, sizes[0]
    is_outer = isinstance(size, int) or arithmetic.node(size) in arithmetic.scope.values
    return size if is_outer and len(set(sizes)) == 1 else arithmetic.new_symbol(0, None, None)


def _joined(recorder: Recorder, given: Sequence[Any]) -> Any:
    kinds = list(map(_kind, given))
    forms = {(x.dtype, len(x.sizes)) if type(x) is Type else x for x in kinds}
    if len(forms) > 1:
        raise recorder.refusal("the arms give results of different dtypes or ranks")
    if type(kinds[0]) is not Type:
        if kinds[0] is int:
            return recorder.arithmetic.new_symbol(None, None, None)
        return None if given[0] is None else kinds[0]
    axes = zip(*(each.sizes for each in kinds), strict=True)
    return _loose(recorder, kinds[0], [_outer_size(recorder, sizes) for sizes in axes])


def _chosen(recorder: Recorder, op: Operator, args: Any, arms: list[tuple[Block, Any]]) -> Any:
    if any(spec != arms[0][1] for _, spec in arms):
        raise recorder.refusal("the arms give results that are nested differently")
    columns = zip(*(block.outputs for block, _ in arms), strict=True)
    step = recorder.record(op, args, [_joined(recorder, column) for column in columns])
    return pytree.tree_unflatten(recorder.show(step.results), arms[0][1])


def _cond(recorder: Recorder, condition: Any, first: Any, second: Any, operands: Any) -> Any:
    node = condition.node if isinstance(condition, SYMBOLIC) else None
    arms = [
        _block(recorder, lambda arm=arm: arm(*operands), [], node and (node, answer))
        for arm, answer in ((first, True), (second, False))
    ]
    return _chosen(recorder, _COND, [condition, arms[0][0], arms[1][0], []], arms)


def _switch(recorder: Recorder, index: Any, functions: Any, operands: Any) -> Any:
    arms = [_block(recorder, lambda arm=arm: arm(*operands), []) for arm in functions]
    return _chosen(recorder, _SWITCH, [index, [block for block, _ in arms], []], arms)


def _require_same(recorder: Recorder, before: list[Any], after: list[Any]) -> None:
    if before != [_loose(recorder, _kind(each)) for each in after]:
        raise recorder.refusal("what the loop carries is not known to keep its dtypes and shapes")


def _while_loop(recorder: Recorder, goes_on: Any, body: Any, carried: Any, others: Any) -> Any:
    kinds = [_loose(recorder, _kind(each)) for each in recorder.taken(carried)]
    test, _ = _block(recorder, lambda *given: goes_on(*given, *others), kinds)
    round_, spec = _block(recorder, lambda *given: body(*given, *others), kinds)
    _require_same(recorder, kinds, round_.outputs)
    results = [recorder.arithmetic.new_symbol(None, None, None) if x is int else x for x in kinds]
    step = recorder.record(_WHILE, [test, round_, carried, []], results)
    return pytree.tree_unflatten(recorder.show(step.results), spec)


def _scan(
    recorder: Recorder, body: Any, initial: Any, scanned: Any, additional_inputs: Any = ()
) -> Any:
    kinds = [_loose(recorder, _kind(each)) for each in recorder.taken(initial)]
    wholes = [each.type for each in recorder.taken(scanned)]
    rows = [_loose(recorder, each, each.sizes[1:]) for each in wholes]
    block, spec = _block(recorder, lambda *given: body(*given, *additional_inputs), kinds + rows)
    _require_same(recorder, kinds, block.outputs[: len(kinds)])
    stacked = []
    for each in map(_kind, block.outputs[len(kinds) :]):
        if type(each) is not Type:
            raise recorder.refusal("a loop can stack only tensors")
        sizes = [wholes[0].sizes[0], *(_outer_size(recorder, [size]) for size in each.sizes)]
        stacked.append(_loose(recorder, each, sizes))
    step = recorder.record(_SCAN, [block, initial, scanned, []], kinds + stacked)
    return pytree.tree_unflatten(recorder.show(step.results), spec)


def _map(recorder: Recorder, body: Any, scanned: Any, others: Any) -> Any:
    return _scan(recorder, body, [], scanned, others)


def _flex_attention(recorder: Recorder, *args: Any) -> Any:
    """As in eager PyTorch, which then lays the result out like the query."""
    results = private.math_attention(*args)
    attended = recorder.value_of(results[0])
    attended.type = _loose(recorder, attended.type)
    return results


_HANDLERS: dict[str, Callable[..., Any]] = {
    "cond": _cond,
    "switch": _switch,
    "while_loop": _while_loop,
    "scan": _scan,
    "map_impl": _map,
    "flex_attention": _flex_attention,
}


def run_higher_order(recorder: Recorder, op: Any, args: Any, kwargs: Any) -> Any:
    if op.name() not in _HANDLERS:
        raise recorder.refusal(f"the higher-order op {op.name()} is not captured")
    # A block may write any tensor, any number of times.
    recorder.epoch += 1
    # A block shows for itself what it writes.
    options = {name: value for name, value in kwargs.items() if name != "mutated_arg_indices"}
    return _HANDLERS[op.name()](recorder, *args, **options)
