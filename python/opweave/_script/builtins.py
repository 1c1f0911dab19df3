"""The core's names for TorchScript's built-ins, which share the aten namespace with real ops."""

from __future__ import annotations

import dataclasses
import functools

import torch

from opweave._torch import private

# On numbers, these are Python's own arithmetic.
_SAME = "abs add ceil eq floor floordiv ge gt le lt mul ne neg pow sub"
_FUNCTIONS = "acos asin atan cos cosh sin sinh sqrt tan tanh"
_ARITHMETIC = {
    **{name: name for name in _SAME.split()},
    **{name: f"sym_{name}" for name in _FUNCTIONS.split()},
    "div": "truediv",
    "remainder": "mod",
    "max": "sym_max",
    "min": "sym_min",
    "Int": "sym_int",
    "Float": "sym_float",
    "__not__": "sym_not",
    "__and__": "and_",
    "__or__": "or_",
    "__xor__": "xor",
    "__lshift__": "lshift",
    "__rshift__": "rshift",
}
_NUMBERS = {"IntType", "FloatType", "BoolType", "NumberType", "SymIntType"}

# Ops of the dispatcher, which torch 2.9 has only as built-ins.
_LATE_OPS = {"aten::dim", "aten::numel", "aten::is_contiguous", "aten::storage_offset"}

# Other spellings of an op, with the keyword that each argument goes by.
_TO = "aten::to.dtype_layout"
_SPELLINGS: dict[str, tuple[str, list[str] | None]] = {
    "aten::to.prim_Device": (_TO, ["", "device", "dtype", "non_blocking", "copy"]),
    "aten::to.prim_dtype": (_TO, ["", "dtype", "non_blocking", "copy"]),
    "aten::to.prim_other": (_TO, ["", "non_blocking", "copy"]),
    "aten::as_tensor": (_TO, ["", "dtype", "device"]),
    "aten::cpu": (_TO, None),
    "aten::cuda": (_TO, None),
    "prim::data": ("aten::detach", None),
    "aten::split": ("aten::split_with_sizes", None),
    "aten::copy_.Tensor": ("aten::copy_", None),
    "aten::copy_.int": ("aten::fill_.Scalar", None),
    "aten::copy_.float": ("aten::fill_.Scalar", None),
    "aten::index.Tensor_hacked_twin": ("aten::index.Tensor", None),
    "aten::index_put.hacked_twin": ("aten::index_put", None),
    "aten::index_put_.hacked_twin": ("aten::index_put_", None),
    "aten::_no_grad_fill_": ("aten::fill_.Scalar", None),
    "aten::_no_grad_zero_": ("aten::zero_", None),
    **{f"aten::{name}.a": (f"aten::{name}", None) for name in ("mT", "mH", "numpy_T", "matrix_H")},
}

# What these answer in an exported model, which runs on dense CPU tensors without autograd.
_FALSE = (
    "prim::is_cuda prim::is_meta prim::is_mkldnn prim::is_mps prim::is_nested prim::is_quantized "
    "prim::is_sparse prim::is_sparse_csr prim::is_xpu prim::requires_grad aten::is_grad_enabled "
    "aten::is_autocast_enabled aten::is_autocast_cpu_enabled aten::has_torch_function"
)
FACTS: dict[str, bool | int | str] = {
    **dict.fromkeys(_FALSE.split(), False),
    "prim::is_cpu": True,
    "prim::layout": 0,
    "prim::device": "cpu",
    "prim::type": "cpu",
    "aten::device": "cpu",
    "aten::is_scripting": True,
}
# These change no result.
IGNORED = {"aten::warn", "prim::Print", "aten::set_grad_enabled", "prim::AddStatValue"}
# These only tell TorchScript's type checker something.
CASTS = {
    "prim::unchecked_cast",
    "prim::unchecked_unwrap_optional",
    "aten::_unwrap_optional",
    "aten::Size",
    "aten::wait",
    "prim::EnumValue",
}


@dataclasses.dataclass(frozen=True)
class Callee:
    """`keywords` is None where all arguments go by position."""

    op: str
    keywords: list[str] | None
    # Of an op of PyTorch's dispatcher, or of an extension.
    schema: torch.FunctionSchema | None = None


@functools.cache
def callee(kind: str, schema_text: str) -> Callee:
    """What a node of this kind calls. All other built-ins are in `prim`, without an overload."""
    namespace, _, name = kind.partition("::")
    if schema_text == "(no schema)":
        return Callee(f"prim::{name}" if namespace == "aten" else kind, None)
    schema = torch.parse_schema(schema_text)
    op = f"{kind}.{schema.overload_name}" if schema.overload_name else kind
    if namespace not in ("aten", "prim") or op in _LATE_OPS or private.has_kernel(op):
        keywords = [each.name if each.kwarg_only else "" for each in schema.arguments]
        return Callee(op, keywords, schema)
    if op in _SPELLINGS:
        return Callee(*_SPELLINGS[op])
    if name in _ARITHMETIC and all(each.type.kind() in _NUMBERS for each in schema.arguments):
        return Callee(f"operator::{_ARITHMETIC[name]}", None)
    return Callee(f"prim::{name}", None)
