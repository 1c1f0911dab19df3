"""PyTorch's ops and their plain arguments, as the core spells them."""

from __future__ import annotations

import functools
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
