"""What rewritten code calls in the place of functions that would need plain numbers."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import torch

from opweave._direct.flow import helpers, series
from opweave._direct.flow.lists import RunList, is_item, list_value
from opweave._direct.flow.loops import NO_LIMIT
from opweave._direct.flow.plan import Caution, Unjoinable
from opweave._direct.flow.router import MOST_CASES, Flow, halve
from opweave._direct.flow.series import Series, as_number, is_dynamic, is_series, series_of
from opweave._direct.lookahead import may_be_caught
from opweave._direct.numbers import SYMBOLIC, Int
from opweave._direct.stand_in import StandIn
from opweave._direct.symbolic_calls import namesake
from opweave._torch import private

_ROWS = list, tuple, torch.nn.ModuleList, torch.nn.Sequential, torch.nn.ParameterList


def pick(flow: Flow, items: Any, index: Any) -> Any:
    """`items[index]`."""
    is_tensor = type(index) is StandIn and not index.dtype.is_floating_point
    is_tensor = is_tensor and all(type(size) is int and size == 1 for size in index.shape)
    is_row = isinstance(items, _ROWS) and not is_series(items)
    if not (is_row and (is_tensor or isinstance(index, Int))):
        return items[index]
    index, count = as_number(index), len(items)
    if type(index) in (int, bool) or not count:
        return items[index]
    if flow.plan.caution is Caution.none and not flow.recorder.is_observed:
        try:
            return RunList(flow, list_value(flow, items))[index]
        except Unjoinable:
            pass
    return items[index if count > MOST_CASES else halve(index % count, 0, count - 1)]


def joined(flow: Flow, is_tuple: bool, parts: Any) -> Any:
    """`[a, *b]`, where a part's length varies."""
    try:
        whole = functools.reduce(operator.add, (RunList(flow, list_value(flow, x)) for x in parts))
    except Unjoinable:
        return NotImplemented
    return _tuple(flow, whole) if is_tuple else whole


def repeated(flow: Flow, items: Any, count: Any) -> Any:
    """`[item] * count`."""
    if not isinstance(count, Int) or len(items) != 1 or not is_item(items[0]):
        return items * count
    return Series(flow, torch.sym_max(count, 0), lambda _: items[0]).to_list()


def unpacked(flow: Flow, given: Any, count: int) -> Any:
    """`a, b = given`. At any other length, eager PyTorch has no result."""
    items = _items(flow, given)
    if items is None or may_be_caught(private.frame(), flow.recorder.sources.root):
        return given
    fits = items.length == count
    if not (flow.recorder.decisions.expect(fits.node) if isinstance(fits, SYMBOLIC) else fits):
        return given
    return [items.item(at) for at in range(count)]


def _range(flow: Flow, *given: Any) -> Any:
    is_integral = all(not x.dtype.is_floating_point for x in given if isinstance(x, torch.Tensor))
    numbers = list(map(as_number, given)) if is_integral else []
    if Int not in map(type, numbers) or not all(isinstance(each, int) for each in numbers):
        return NotImplemented
    return series.of_range(flow, *numbers) if len(numbers) < 4 else NotImplemented


def _items(flow: Flow, given: Any) -> Series | None:
    """Only where their number varies."""
    found = series_of(flow, given)
    return found if is_series(given) or is_dynamic(found) else None


def _list(flow: Flow, given: Any = ()) -> Any:
    items = given if type(given) is RunList else _items(flow, given)
    return NotImplemented if items is None else items.to_list()


def _tuple(flow: Flow, given: Any = ()) -> Any:
    items = _items(flow, given.copy() if type(given) is RunList else given)
    return NotImplemented if items is None else Series(flow, items.length, items.item)


def _sum(flow: Flow, given: Any, start: Any = 0) -> Any:
    if type(given) is RunList and given.contents.type.item.form.pytype is int:
        return start + given.as_tensor(None).sum().item()
    return _reduce(flow, operator.add, given, start)


def _reduce(flow: Flow, function: Any, given: Any, *start: Any) -> Any:
    items = _items(flow, given)
    if items is None:
        return NotImplemented
    rest, first = (items, start[0]) if start else (items[1:], items[0])
    return flow.call_rewritten(helpers.folded, rest, function, first)


def _extreme(choose: Any, flow: Flow, *given: Any, **options: Any) -> Any:
    is_of_one = len(given) == 1 and not options
    return _reduce(flow, namesake(choose), given[0]) if is_of_one else NotImplemented


def _pad_sequence(
    flow: Flow, sequences: Any, batch_first: bool = False, padding_value: float = 0.0, **side: Any
) -> Any:
    if not is_series(sequences) or side.get("padding_side", "right") != "right":
        return NotImplemented
    pad = torch.nn.functional.pad
    rows = flow.call_rewritten(helpers.padded, sequences.to_list(), pad, padding_value)
    return torch.stack(rows, 0 if batch_first else 1)


def _len(_flow: Flow, given: Any) -> Any:
    return given.length if is_series(given) else NotImplemented


def _isinstance(_flow: Flow, given: Any, kinds: Any) -> Any:
    is_bool = isinstance(given, torch.SymBool)
    return isinstance(True, kinds) or NotImplemented if is_bool else NotImplemented


def _to_list(flow: Flow, tensor: Any) -> Any:
    if not tensor.ndim or type(tensor.shape[0]) is int or tensor.dtype.is_complex:
        return NotImplemented
    if tensor.ndim == 1:
        return RunList.of_vector(flow, tensor)
    copy = tensor.clone()
    return Series(flow, tensor.shape[0], lambda at: callee(flow, copy[at].tolist)(), list)


def _unbind(flow: Flow, input: Any, dim: int = 0) -> Any:
    rows = series.unbind(flow, input, dim)
    return rows if is_dynamic(rows) else NotImplemented


def _split(flow: Flow, tensor: Any, size: Any = None, dim: int = 0, **named: Any) -> Any:
    size = next(iter(named.values()), size)
    if type(size) not in (Int, RunList) and not (type(size) is int and size > 0):
        return NotImplemented
    pieces = series.split(flow, tensor, size, dim)
    return pieces if is_dynamic(pieces) else NotImplemented


def _chunk(flow: Flow, input: Any, chunks: Any, dim: int = 0) -> Any:
    total = input.shape[dim]
    size = -(-total // chunks)
    if type(total) is int or type(chunks) is not int or (size * chunks == total) is True:
        return NotImplemented
    # An empty axis gives as many pieces as are asked for.
    count = -(-total // torch.sym_max(size, 1)) + chunks * (1 - torch.sym_min(total, 1))
    return Series(flow, count, series.split(flow, input, torch.sym_max(size, 1), dim).item)


def _indexed(flow: Flow, given: Any) -> Series | None:
    if isinstance(given, _ROWS) and not is_series(given):
        return Series(flow, len(given), functools.partial(pick, flow, given))
    return series_of(flow, given)


def _enumerate(flow: Flow, iterable: Any, start: Any = 0) -> Any:
    items = series_of(flow, iterable)
    if items is None:
        return NotImplemented
    return Series(flow, items.length, lambda at: (start + at, items.item(at)))


def _zip(flow: Flow, *given: Any, strict: bool = False) -> Any:
    rows: list[Any] = [_indexed(flow, each) for each in given]
    if any(x is None for x in rows) or not any(map(is_dynamic, rows)):
        return NotImplemented
    length = functools.reduce(torch.sym_min, (each.length for each in rows))
    return Series(flow, length, lambda at: tuple(each.item(at) for each in rows))


def _map(flow: Flow, function: Any, *given: Any) -> Any:
    rows = _zip(flow, *given)
    if rows is NotImplemented:
        return NotImplemented
    return Series(flow, rows.length, lambda at: callee(flow, function)(*rows.item(at)))


def _count(flow: Flow, start: Any = 0, step: Any = 1) -> Any:
    are_ints = isinstance(start, int) and isinstance(step, int)
    return Series(flow, NO_LIMIT, lambda at: start + at * step) if are_ints else NotImplemented


def _reversed(flow: Flow, given: Any) -> Any:
    is_lazy = is_series(given) or type(given) is range
    return series_of(flow, given)[::-1] if is_lazy else NotImplemented  # type: ignore[index]


_FUNCTIONS: dict[int, Callable[..., Any]] = {
    id(range): _range,
    id(list): _list,
    id(tuple): _tuple,
    id(sum): _sum,
    id(min): functools.partial(_extreme, min),
    id(max): functools.partial(_extreme, max),
    id(len): _len,
    id(isinstance): _isinstance,
    id(torch.unbind): _unbind,
    id(torch.split): _split,
    id(torch.chunk): _chunk,
    id(functools.reduce): _reduce,
    id(torch.nn.utils.rnn.pad_sequence): _pad_sequence,
}
_METHODS: dict[str, Callable[..., Any]] = {
    "tolist": _to_list,
    "unbind": _unbind,
    "split": _split,
    "chunk": _chunk,
}
# Their results are no iterators, so they serve only where those are used up at once.
_ITERATORS: dict[int, Callable[..., Any]] = {
    id(enumerate): _enumerate,
    id(zip): _zip,
    id(reversed): _reversed,
    id(map): _map,
    id(itertools.count): _count,
}


def _tried_first(own: Callable[..., Any], original: Any, *first: Any) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        result = own(*first, *args, **kwargs)
        return original(*args, **kwargs) if result is NotImplemented else result

    return call


def callee(flow: Flow, function: Any) -> Any:
    if flow.recorder.is_observed:
        return namesake(function)
    if id(function) in _FUNCTIONS:
        return _tried_first(_FUNCTIONS[id(function)], namesake(function), flow)
    is_method = type(function).__name__ in ("method", "builtin_function_or_method")
    if is_method and type(function.__self__) is StandIn and function.__name__ in _METHODS:
        return _tried_first(_METHODS[function.__name__], function, flow, function.__self__)
    return namesake(function)


def iterator(flow: Flow, function: Any) -> Any:
    own = _ITERATORS.get(id(function))
    return callee(flow, function) if own is None else _tried_first(own, function, flow)
