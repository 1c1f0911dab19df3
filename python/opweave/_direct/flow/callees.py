"""What rewritten code calls in the place of functions that would need plain numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from opweave._direct.flow import helpers, series
from opweave._direct.flow.lists import RunList, list_value
from opweave._direct.flow.plan import Caution, Unjoinable
from opweave._direct.flow.router import MOST_CASES, Flow, halve
from opweave._direct.flow.series import Series, as_number, is_dynamic, is_series, series_of
from opweave._direct.numbers import Int
from opweave._direct.stand_in import StandIn
from opweave._direct.symbolic_calls import namesake

_ROWS = list, tuple, torch.nn.ModuleList, torch.nn.Sequential, torch.nn.ParameterList


def pick(flow: Flow, items: Any, index: Any) -> Any:
    """`items[index]`."""
    is_tensor = type(index) is StandIn and index.ndim == 0 and not index.dtype.is_floating_point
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
    items = _items(flow, given)
    if type(given) is RunList and given.contents.type.item.form.pytype is int:
        return start + given.as_tensor(None).sum().item()
    return NotImplemented if items is None else flow.call_rewritten(helpers.total, items, start)


def _extreme(choose: Any, flow: Flow, *given: Any, **options: Any) -> Any:
    items = _items(flow, given[0]) if len(given) == 1 and not options else None
    return NotImplemented if items is None else flow.call_rewritten(helpers.extreme, items, choose)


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
}
_METHODS: dict[str, Callable[..., Any]] = {"tolist": _to_list, "unbind": _unbind, "split": _split}
# Their results are no iterators, so they serve only where those are used up at once.
_ITERATORS: dict[int, Callable[..., Any]] = {
    id(enumerate): _enumerate,
    id(zip): _zip,
    id(reversed): _reversed,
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
    return function if own is None else _tried_first(own, function, flow)
