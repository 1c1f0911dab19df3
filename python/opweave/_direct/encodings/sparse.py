"""Sparse tensors, as the places and the values of their elements. Products skip the zeros."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from opweave._direct.encodings.encoded import Encoded, unpacked
from opweave._direct.facts import Facts
from opweave._direct.recorder import Recorder
from opweave._torch.private import pytree


class Sparse(Encoded):
    """`places` has a row for each axis. A place may be listed twice, and its values then add up."""

    places: torch.Tensor
    elements: torch.Tensor
    is_sparse = True
    layout = torch.sparse_coo

    @classmethod
    def of(cls, places: torch.Tensor, elements: torch.Tensor, shape: Any) -> Sparse:
        made = cls.like(elements, elements.dtype, shape)
        made.places, made.elements = places, elements
        return made


def _parts_of(weight: torch.Tensor) -> tuple[Any, ...]:
    listed = weight.detach().to_sparse_coo().coalesce()
    return listed.indices(), listed.values(), listed.shape


def _transposed(x: Sparse, first: int = 0, second: int = -1) -> Sparse:
    order = list(range(len(x.shape)))
    order[first], order[second] = order[second], order[first]
    places = torch.stack([x.places[axis] for axis in order])
    return Sparse.of(places, x.elements, [x.shape[axis] for axis in order])


def _dense(x: Sparse) -> Any:
    return x.elements.new_zeros(x.shape).index_put(x.places.unbind(), x.elements, accumulate=True)


def _product(a: Any, b: Any) -> Any:
    if type(a) is not Sparse:
        return _product(_transposed(b), a.movedim(-1, 0)).movedim(0, -1)
    terms = b.index_select(0, a.places[1]) * a.elements.reshape(-1, *[1] * (b.ndim - 1))
    return terms.new_zeros(a.shape[0], *b.shape[1:]).index_add(0, a.places[0], terms)


def _matmul(a: Any, b: Any) -> Any:
    matrices = [each for each in (a, b) if type(each) is Sparse]
    if len(matrices) != 1 or len(matrices[0].shape) != 2:
        return NotImplemented
    if type(a) is Sparse and b.ndim > 2:
        return _product(a, b.movedim(-2, 0)).movedim(0, -2)
    return _product(a, b)


def _addmm(bias: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    product = NotImplemented if type(bias) is Sparse else _matmul(a, b)
    if product is NotImplemented:
        return product
    return product * alpha if bias is None or beta == 0 else product * alpha + bias * beta


def _linear(x: Any, weight: Any, bias: Any) -> Any:
    return _addmm(bias, x, _transposed(weight) if type(weight) is Sparse else weight.t())


def _scaled(a: Any, b: Any) -> Any:
    if type(a) is not Sparse or type(b) is Sparse or (torch.is_tensor(b) and b.ndim):
        return NotImplemented
    return Sparse.of(a.places, a.elements * b, a.shape)


_FORMS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("_sparse_mm", "matmul", "mm", "mv"), _matmul),
    **dict.fromkeys(("_sparse_addmm", "addmm"), _addmm),
    **dict.fromkeys(("t", "transpose", "numpy_T"), _transposed),
    **dict.fromkeys(
        ("alias", "coalesce", "detach"), lambda x: Sparse.of(x.places, x.elements, x.shape)
    ),
    "linear": _linear,
    "mul": _scaled,
}


def call(recorder: Recorder, facts: Facts, named: dict[str, Any]) -> Any:
    first = next(iter(named.values()))
    # Only a coalesced weight is known to list its elements in this order.
    if facts.base in ("indices", "values") and type(first) is not Sparse and first.is_sparse:
        known = _known(recorder, first)
        return known.places if facts.base == "indices" else known.elements
    given = pytree.tree_map_only(torch.Tensor, lambda x: _known(recorder, x), list(named.values()))
    if facts.writes or any(type(x) is Sparse and x.elements.ndim != 1 for x in given):
        return NotImplemented
    if facts.base == "to_dense":
        return _dense(given[0]).to(named["dtype"] or first.dtype)
    return (
        _FORMS[facts.base](*given)
        if facts.base in _FORMS and "reduce" not in named
        else NotImplemented
    )


def _known(recorder: Recorder, x: Any) -> Any:
    if type(x) is Sparse or x.layout == torch.strided:
        return x
    return Sparse.of(*unpacked(recorder, x, _parts_of))
