"""The tensors of eager-mode quantisation. An op on them is the float op between two steps."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from opweave._direct.encodings.encoded import Encoded, unpacked
from opweave._direct.evaluation import in_earnest
from opweave._direct.facts import Facts
from opweave._direct.recorder import Recorder
from opweave._torch import private
from opweave._torch.private import pytree

_LEVELS = {torch.quint8: torch.uint8, torch.qint8: torch.int8, torch.qint32: torch.int32}


def _limits(dtype: torch.dtype) -> tuple[int, int, torch.dtype]:
    return torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype


class Quantised(Encoded):
    """With an `axis`, the scale and the zero point are vectors."""

    levels: torch.Tensor
    scale: Any
    zero: Any
    axis: int | None
    is_quantized = True

    @classmethod
    def of(cls, levels: torch.Tensor, scale: Any, zero: Any, axis: int | None = None) -> Quantised:
        dtype = next(key for key, each in _LEVELS.items() if each == levels.dtype)
        made = cls.like(levels, dtype, levels.shape)
        made.levels, made.scale, made.zero, made.axis = levels, scale, zero, axis
        return made

    def contiguous(self, memory_format: Any = torch.contiguous_format) -> Quantised:
        levels = self.levels.contiguous(memory_format=memory_format)
        return Quantised.of(levels, self.scale, self.zero, self.axis)

    def __getitem__(self, index: Any) -> Any:
        if self.axis is not None:
            return super().__getitem__(index)
        return Quantised.of(self.levels[index], self.scale, self.zero)

    def floats(self) -> Any:
        given, limits = (self.levels, self.scale, self.zero), _limits(self.levels.dtype)
        if self.axis is not None:
            return private.quantized_decomposed.dequantize_per_channel(*given, self.axis, *limits)
        return private.quantized_decomposed.dequantize_per_tensor(*given, *limits)


def quantise(x: Any, scale: Any, zero: Any, dtype: torch.dtype) -> Quantised:
    return Quantised.of(
        private.quantized_decomposed.quantize_per_tensor(x, scale, zero, *_limits(_LEVELS[dtype])),
        scale,
        zero,
    )


def parts_of(weight: torch.Tensor) -> tuple[Any, ...]:
    """Of a real quantised tensor, the arguments of `Quantised.of`."""
    levels = weight.int_repr().contiguous()
    if weight.qscheme() in (torch.per_tensor_affine, torch.per_tensor_symmetric):
        return levels, weight.q_scale(), weight.q_zero_point()
    vectors = weight.q_per_channel_scales(), weight.q_per_channel_zero_points()
    return levels, *vectors, weight.q_per_channel_axis()


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These only move elements about.
_ON_LEVELS = _names("""
    alias channel_shuffle chunk clone contiguous detach expand flatten is_contiguous narrow permute
    pixel_shuffle pixel_unshuffle repeat reshape select slice split split_with_sizes squeeze stride
    sym_is_contiguous sym_stride t transpose unbind unflatten unsqueeze view view_as
""")
# The results of these have the scale and the zero point of their first argument.
_ALIKE = _names("""
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d avg_pool1d avg_pool2d avg_pool3d
    cat clamp constant_pad_nd hardtanh leaky_relu max_pool1d max_pool2d max_pool3d mean pad relu
    stack upsample_bilinear2d upsample_nearest1d upsample_nearest2d upsample_nearest3d
""")
# Those of these have some that follow from the dtype.
_BOUNDED = _names("hardsigmoid sigmoid tanh")
_ATTRIBUTES: dict[str, Callable[[Quantised], Any]] = {
    "dequantize": Quantised.floats,
    "int_repr": lambda x: x.levels.clone(),
    "q_scale": lambda x: x.scale,
    "q_zero_point": lambda x: x.zero,
}


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, eps: float) -> Any:
    return functional.batch_norm(x, mean, variance, weight, bias, eps=eps)


# The ops of the namespace `quantized`, without the arguments that describe their results.
_FLOAT_FORMS: dict[str, Callable[..., Any]] = {
    **{f"batch_norm{rank}": _batch_norm for rank in ("", "1d", "2d", "3d")},
    **{
        name: getattr(torch.ops.aten, name)
        for name in _names("""
            add cat celu clamp elu group_norm hardswish layer_norm matmul max_pool1d max_pool2d mul
            relu6 sigmoid softmax threshold leaky_relu
        """)
    },
    "instance_norm": lambda x, weight, bias, eps: functional.instance_norm(
        x, weight=weight, bias=bias, eps=eps
    ),
}


def _scalar_form(name: str, x: Quantised, number: Any) -> Any:
    """`add_scalar` and `mul_scalar` choose their result's scale, which a probe tells."""
    with in_earnest():
        probe = torch.quantize_per_tensor(torch.zeros(1), x.scale, x.zero, x.dtype)
        probe = getattr(torch.ops.quantized, f"{name}_scalar")(probe, number)
        scale, zero = probe.q_scale(), probe.q_zero_point()
    result = (
        x.floats() * number if name == "mul" else x.floats() + round(number / x.scale) * x.scale
    )
    return quantise(result, scale, zero, x.dtype)


def _written(target: Quantised, result: Quantised) -> Quantised:
    target.levels.copy_(result.levels)
    target.scale, target.zero = result.scale, result.zero
    return target


def _floats(tree: Any) -> Any:
    return pytree.tree_map_only(Quantised, Quantised.floats, tree)


def _of_quantized(name: str, first: Quantised, named: dict[str, Any]) -> Any:
    given = list(named.values())
    base = name.removesuffix("_relu") if name != "leaky_relu" else name
    if name.removesuffix("_scalar") in ("add", "mul") and isinstance(given[1], int | float):
        return _scalar_form(name[:3], first, given[1])
    if base not in _FLOAT_FORMS or (base in ("add", "mul") and "scale" not in named):
        return NotImplemented
    prefix = "output_" if "output_scale" in named else ""
    scale, zero = named.pop(f"{prefix}scale", None), named.pop(f"{prefix}zero_point", None)
    is_in_place = named.pop("inplace", False)
    result = _FLOAT_FORMS[base](*_floats(list(named.values())))
    result = quantise(
        result if base == name else result.relu(),
        first.scale if scale is None else scale,
        first.zero if zero is None else zero,
        first.dtype,
    )
    return _written(first, result) if is_in_place else result


def _of_aten(facts: Facts, first: Quantised, named: dict[str, Any]) -> Any:
    base = facts.base.removesuffix("_")
    if base in _ON_LEVELS and not facts.writes:
        result = facts.op(**pytree.tree_map_only(Quantised, lambda x: x.levels, named))
        alike = functools.partial(Quantised.of, scale=first.scale, zero=first.zero)
        return pytree.tree_map_only(torch.Tensor, alike, result)
    if base not in _ALIKE | _BOUNDED or "out" in named:
        return NotImplemented
    if base in _BOUNDED:
        with in_earnest():
            probe = facts.op(torch.quantize_per_tensor(torch.zeros(1), 1.0, 0, first.dtype))
            scale, zero = probe.q_scale(), probe.q_zero_point()
    else:
        scale, zero = first.scale, first.zero
    result = quantise(facts.op(**_floats(named)), scale, zero, first.dtype)
    return _written(first, result) if facts.writes else result


def call(recorder: Recorder, facts: Facts, named: dict[str, Any]) -> Any:
    if facts.base == "quantize_per_tensor":
        x, scale, zero, dtype = named.values()
        is_taken = isinstance(x, torch.Tensor) and dtype in _LEVELS
        return quantise(x, float(scale), int(zero), dtype) if is_taken else NotImplemented

    def known(x: Any) -> Any:
        is_real = x.is_quantized and type(x) is not Quantised and x.dtype in _LEVELS
        return Quantised.of(*unpacked(recorder, x, parts_of)) if is_real else x

    named = pytree.tree_map_only(torch.Tensor, known, named)
    first = next((x for x in pytree.tree_leaves(named) if type(x) is Quantised), None)
    if first is None or (first.axis is not None and facts.base != "dequantize"):
        return NotImplemented
    if facts.base in _ATTRIBUTES and "self" in named:
        return _ATTRIBUTES[facts.base](first)
    if facts.base.startswith("quantized::"):
        return _of_quantized(facts.base.removeprefix("quantized::"), first, named)
    return _of_aten(facts, first, named)
