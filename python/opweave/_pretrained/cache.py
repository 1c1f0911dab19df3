"""A decoder's cache as a flat list of tensors. Its layout is learnt from two runs of the model."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import torch

from opweave._pretrained.examples import BATCH
from opweave._torch.patching import patched
from opweave.errors import CaptureError

PAST = "past_sequence_length"

Path: TypeAlias = tuple[Any, ...]

# The ecosystem's words for the parts of a path. What maps to "" is left out.
_WORDS = {"layers": "", "keys": "key", "values": "value"}
_SIDES = {"self_attention_cache": "decoder", "cross_attention_cache": "encoder"}


def _length(layer: Any) -> Any:
    return layer.keys.shape[-2] if layer.is_initialized and layer.keys.ndim > 1 else 0


def _window(layer: Any, query_length: Any) -> tuple[Any, Any]:
    """How many keys a layer with a sliding window gives, and the position of the first."""
    start = torch.sym_max(_length(layer) - layer.sliding_window + 1, 0)
    return _length(layer) + query_length - start, start


@contextlib.contextmanager
def whole_history(*, crops: bool = False) -> Iterator[None]:
    """Caches of transformers keep every key, and do not ask whether they are empty.

    So all layers have one length, which is that of the attention mask. A layer with a sliding
    window sees that window through its mask, or with `crops` is given only those keys.
    """
    from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

    def cropped(layer: Any, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> Any:
        count, start = _window(layer, keys.shape[-2])
        return tuple(x.narrow(-2, start, count) for x in DynamicLayer.update(layer, keys, values))

    sliding = {
        "get_seq_length": _length,
        "update": cropped if crops else DynamicLayer.update,
        "get_mask_sizes": _window if crops else DynamicLayer.get_mask_sizes,
    }
    with contextlib.ExitStack() as stack:
        stack.enter_context(patched(DynamicLayer, "get_seq_length", _length))
        for name, method in sliding.items():
            stack.enter_context(patched(DynamicSlidingWindowLayer, name, method))
        yield


def _parts(holder: Any) -> Mapping[Any, Any]:
    if isinstance(holder, list | tuple):
        return dict(enumerate(holder))
    if isinstance(holder, dict):
        return holder
    is_opaque = callable(holder) or hasattr(holder, "model_type")
    return {} if is_opaque else getattr(holder, "__dict__", {})


def _leaves(holder: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(holder, torch.Tensor) or type(holder) is int:
        yield path, holder
    else:
        for key, part in _parts(holder).items():
            yield from _leaves(part, (*path, key))


def _copied(holder: Any, leaves: Mapping[Path, Any], path: Path = ()) -> Any:
    """With these leaves in the place of its own."""
    if path in leaves or isinstance(holder, torch.Tensor) or not _parts(holder):
        return leaves.get(path, copy.copy(holder) if isinstance(holder, list | dict) else holder)
    parts = {key: _copied(part, leaves, (*path, key)) for key, part in _parts(holder).items()}
    if isinstance(holder, list | tuple):
        return type(holder)(parts.values())
    made = copy.copy(holder)
    (made if isinstance(made, dict) else vars(made)).update(parts)
    return made


@dataclasses.dataclass(frozen=True)
class Slot:
    """One tensor of a cache. A size is a number, or the name of an axis."""

    path: Path
    sizes: tuple[int | str, ...]
    dtype: torch.dtype

    @property
    def name(self) -> str:
        words = [word for key in self.path if (word := _WORDS.get(key, str(key)))]
        if words and words[0] in _SIDES:
            words = [words[1], _SIDES[words[0]], *words[2:]]
        return ".".join(words)

    @property
    def past(self) -> str:
        return f"past_key_values.{self.name}"

    @property
    def present(self) -> str:
        return f"present.{self.name}"

    @property
    def is_cross(self) -> bool:
        """Whether it is computed from the encoder's output, and then stays as it is."""
        return self.path[:1] == ("cross_attention_cache",)

    @property
    def axes(self) -> dict[int, str]:
        return {axis: size for axis, size in enumerate(self.sizes) if isinstance(size, str)}

    def zeros(self, sizes: Mapping[str, int]) -> torch.Tensor:
        shape = [sizes[size] if isinstance(size, str) else size for size in self.sizes]
        return torch.zeros(shape, dtype=self.dtype)


class Layout:
    """`axes` gives the size that each named axis had in the two runs which left these caches."""

    def __init__(self, first: Any, second: Any, axes: Mapping[str, tuple[int, int]]) -> None:
        names = {pair: name for name, pair in axes.items()}
        self._template = first
        self._counters: list[Path] = []
        self.slots: list[Slot] = []
        others = dict(_leaves(second))
        for path, one in _leaves(first):
            other = others.get(path)
            if type(one) is int:
                self._counters += [path] if (one, other) == axes[PAST] else []
            elif other is None or one.ndim != other.ndim:
                raise _unknown_layout(path)
            elif not one.equal(other):
                pairs = list(zip(one.shape, other.shape, strict=True))
                if any(a != b and (a, b) not in names for a, b in pairs):
                    raise _unknown_layout(path)
                sizes = tuple(a if a == b else names[a, b] for a, b in pairs)
                self.slots.append(Slot(path, sizes, one.dtype))

    def filled(self, tensors: Mapping[str, torch.Tensor], past_length: Any) -> Any:
        """A cache of the model's own kind, from the inputs by name."""
        leaves = dict.fromkeys(self._counters, past_length)
        for slot in self.slots:
            # A state of fixed size is written in place.
            grows = PAST in slot.sizes or slot.is_cross
            leaves[slot.path] = tensors[slot.past] if grows else tensors[slot.past].clone()
        return _copied(self._template, leaves)

    def past_length(self, tensors: Mapping[str, torch.Tensor]) -> Any:
        """None if no part of the cache shows it."""
        growing = (slot for slot in self.slots if PAST in slot.sizes)
        return next((tensors[slot.past].shape[slot.sizes.index(PAST)] for slot in growing), None)

    def empty(self, batch: int) -> dict[str, torch.Tensor]:
        return {s.past: s.zeros({BATCH: batch, PAST: 0}) for s in self.slots if not s.is_cross}

    @staticmethod
    def read(cache: Any, slots: Sequence[Slot]) -> dict[str, torch.Tensor]:
        leaves = dict(_leaves(cache))
        return {slot.present: leaves[slot.path] for slot in slots}


def _unknown_layout(path: Path) -> CaptureError:
    return CaptureError(
        f"the sizes of '{'.'.join(map(str, path))}' in the model's cache follow from neither the "
        "batch nor the number of tokens, so one graph cannot serve every step\n"
        "  help: wrap the model's step in a module of your own, and call opweave.export"
    )
