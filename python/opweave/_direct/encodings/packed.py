"""The layers of eager-mode quantisation, whose weights are packed in objects of C++ classes."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from opweave._direct.encodings.encoded import unpacked
from opweave._direct.encodings.quantised import Quantised, parts_of, quantise
from opweave._direct.facts import Facts
from opweave._direct.recorder import Recorder
from opweave._torch import private

_LAYER = re.compile(r"quantized::(linear|conv(?:_transpose)?(\d)d)(_relu)?(_dynamic(?:_fp16)?)?")
# PyTorch's kernels take no smaller scale for the range of the data.
_LEAST_SCALE = 6.1e-5


def _weight_and_bias(packed: Any) -> tuple[Any, Any]:
    weight, bias = packed.unpack()
    return parts_of(weight) if weight.is_quantized else weight.half(), bias


def _parameters(recorder: Recorder, packed: Any) -> tuple[Any, Any]:
    weight, bias = unpacked(recorder, packed, _weight_and_bias)
    return Quantised.of(*weight).floats() if type(weight) is tuple else weight.float(), bias


def _rounded_to_its_range(x: Any, reduce_range: bool) -> Any:
    is_reduced = reduce_range and torch.backends.quantized.engine != "qnnpack"
    top = 127 if is_reduced else 255
    scale, zero = private.quantized_decomposed.choose_qparams.tensor(
        x, 0, top, _LEAST_SCALE, torch.uint8
    )
    levels = private.quantized_decomposed.quantize_per_tensor.tensor(
        x, scale, zero, 0, 255, torch.uint8
    )
    return private.quantized_decomposed.dequantize_per_tensor.tensor(
        levels, scale, zero, 0, 255, torch.uint8
    )


def _convolution(x: Any, weight: Any, bias: Any, packed: Any, rank: int) -> Any:
    """One over a single axis is packed as one over two, of which the first has the size 1."""
    window: Any = [each[-rank:] for each in (packed.stride(), packed.padding(), packed.dilation())]
    weight = weight if weight.ndim == rank + 2 else weight.squeeze(2)
    extra = packed.output_padding()[-rank:]
    return torch.ops.aten.convolution(
        x, weight, bias, *window, packed.transpose(), extra, packed.groups()
    )


def _layer(recorder: Recorder, form: re.Match[str], named: dict[str, Any]) -> Any:
    _, rank, has_relu, dynamic = form.groups()
    given, packed, *rest = named.values()
    if not dynamic and type(given) is not Quantised:
        return NotImplemented
    x = given if dynamic else given.floats()
    x = _rounded_to_its_range(x, *rest) if dynamic == "_dynamic" else x
    weight, bias = _parameters(recorder, packed)
    y = (
        _convolution(x, weight, bias, packed, int(rank))
        if rank
        else functional.linear(x, weight, bias)
    )
    y = y.relu() if has_relu else y
    return y if dynamic else quantise(y, rest[-2], rest[-1], given.dtype)


def _table(packed: Any) -> tuple[Any, ...]:
    table = torch.ops.quantized.embedding_bag_unpack(packed)
    levels, scales, zeros, _ = parts_of(table)
    return levels, scales.float()[:, None], (-zeros * scales).float()[:, None]


def _embedding(recorder: Recorder, weight: Any, indices: Any, pruned_weights: bool) -> Any:
    if pruned_weights:
        return NotImplemented
    levels, scale, shift = (
        functional.embedding(indices, part) for part in unpacked(recorder, weight, _table)
    )
    return levels.float() * scale + shift


def _projection(recorder: Recorder, packed: Any, reduce_range: bool) -> Callable[[Any], Any]:
    weight, bias = _parameters(recorder, packed)
    if type(unpacked(recorder, packed, _weight_and_bias)[0]) is not tuple:
        return lambda x: functional.linear(x, weight, bias)
    return lambda x: functional.linear(_rounded_to_its_range(x, reduce_range), weight, bias)


def _lstm_step(driven: Any, fed_back: Any, _hidden: Any, cell: Any) -> list[Any]:
    admit, keep, new, show = (driven + fed_back).chunk(4, -1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
    return [show.sigmoid() * cell.tanh(), cell]


def _gru_step(driven: Any, fed_back: Any, hidden: Any) -> list[Any]:
    reset, keep, _ = (driven + fed_back).sigmoid().chunk(3, -1)
    new = (driven.chunk(3, -1)[2] + reset * fed_back.chunk(3, -1)[2]).tanh()
    return [new + keep * (hidden - new)]


def _direction(recorder: Recorder, cell: Any, x: Any, state: list[Any]) -> tuple[Any, list[Any]]:
    """The input is rounded as a whole, and the hidden state anew in each step."""
    *_, switches, weights = unpacked(recorder, cell, lambda each: each.__getstate__()[0])
    drive, feed_back = (_projection(recorder, each, any(switches)) for each in weights)
    step: Callable[..., list[Any]] = _lstm_step if len(state) == 2 else _gru_step

    def body(*given: Any) -> list[Any]:
        new = step(given[-1], feed_back(given[0]), *given[:-1])
        return [*new, new[0]]

    *final, outputs = private.scan(body, state, [drive(x)], ())
    return outputs, final


def _recurrent(recorder: Recorder, named: dict[str, Any]) -> Any:
    if named["train"] and named["dropout"]:
        return NotImplemented
    x = named["input"].transpose(0, 1) if named["batch_first"] else named["input"]
    states = named["hx"] if isinstance(named["hx"], list) else [named["hx"]]
    directions, finals = 2 if named["bidirectional"] else 1, []
    for layer in range(named["num_layers"]):
        halves = []
        for index in range(layer * directions, (layer + 1) * directions):
            axes = [0] * (index % directions)
            state = [each[index] for each in states]
            y, final = _direction(recorder, named["params"][index], x.flip(axes), state)
            halves.append(y.flip(axes))
            finals.append(final)
        x = torch.cat(halves, -1)
    outputs = x.transpose(0, 1) if named["batch_first"] else x
    return outputs, *map(torch.stack, zip(*finals, strict=True))


def call(recorder: Recorder, facts: Facts, named: dict[str, Any]) -> Any:
    if form := _LAYER.fullmatch(facts.base):
        return _layer(recorder, form, named)
    if facts.name == "quantized::embedding_byte":
        return _embedding(recorder, **named)
    if facts.name in ("aten::quantized_lstm.input", "aten::quantized_gru.input"):
        return _recurrent(recorder, named)
    return NotImplemented
