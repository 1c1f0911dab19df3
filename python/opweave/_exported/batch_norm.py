"""Spares torch.export its longest step on convolutional networks.

To learn the shape of a batch norm's result, it runs a dozen ops on fake tensors. Of a contiguous
input, the result is simply like the input.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from opweave._torch import private
from opweave._torch.patching import patched


def _is_plain(x: torch.Tensor, vectors: tuple[torch.Tensor | None, ...]) -> bool:
    """Whether it is a valid call on a contiguous input."""
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    if not (x.is_cpu and x.is_floating_point() and x.ndim >= 2):
        return False
    return all(
        each is not None
        and (each.dtype, each.device, each.ndim) == (x.dtype, x.device, 1)
        and statically_known_true(each.shape[0] == x.shape[1])
        for each in vectors
    ) and private.is_contiguous_or_false(x)


@contextlib.contextmanager
def quick_batch_norms() -> Iterator[None]:
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    in_full = private.decompositions.native_batch_norm_helper

    def results(x: torch.Tensor, *args: Any) -> Any:
        weight, bias, mean, variance, training, *_ = args
        only_shapes_count = private.is_fake(x) and get_proxy_mode() is None
        if training or not only_shapes_count or not _is_plain(x, (weight, bias, mean, variance)):
            return in_full(x, *args)
        return x.new_empty(x.shape), x.new_empty(0), x.new_empty(0), mean, variance

    with patched(private.decompositions, "native_batch_norm_helper", results):
        yield
