"""PyTorch's ops and their plain arguments, as the core spells them."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import torch

from opweave import _core
from opweave._torch import private
from opweave._torch.dtypes import element_type

if TYPE_CHECKING:
    from opweave._core import Argument


@functools.cache
def target_name(target: Any) -> str:
    if isinstance(target, private.OpOverload):
        return str(target.name())
    if isinstance(target, private.HigherOrderOperator):
        return f"higher_order::{target.name()}"
    return _core.op_name(f"{target.__module__}.{target.__name__}")


def literal(value: Any) -> Argument:
    if isinstance(value, bool | int | float | complex | str):
        return value
    if isinstance(value, torch.dtype):
        return _core.DType(element_type(value))
    if isinstance(value, torch.device):
        return value.type
    if isinstance(value, torch.layout | torch.memory_format):
        return str(value).removeprefix("torch.")
    if isinstance(value, private.OperatorBase):
        return target_name(value)
    return None


def signatures(ops: Iterable[Any]) -> list[str]:
    """Of these ops. An extension's op that writes is translated by its pure twin, so that too."""
    found = []
    for op in ops:
        found.append(op)
        if op.namespace != "aten" and private.schema(op).is_mutable:
            name = private.schema(op).name.partition("::")[2].removesuffix("_")
            twins = getattr(getattr(torch.ops, op.namespace), name, None)
            found += [getattr(twins, each) for each in twins.overloads()] if twins else []
    return [str(private.schema(op)) for op in dict.fromkeys(found)]


def decomposition_of(op: Any) -> Any:
    """PyTorch's function that does the op by others, or None."""
    # The core follows writes and views by an op's signature, which its pieces need not honour.
    if not isinstance(op, private.OpOverload) or private.schema(op).is_mutable:
        return None
    if op is torch.ops.prims.convert_element_type.default:
        return lambda tensor, dtype: tensor.to(dtype, copy=True)
    if private.is_composite(op):
        return op.decompose
    return None if op.is_view else private.decomposition_table.get(op)
