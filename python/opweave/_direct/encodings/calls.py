"""Hands each op on a quantised or a sparse tensor to the code for its kind."""

from __future__ import annotations

from typing import Any

import torch

from opweave._direct.encodings import packed, quantised, sparse
from opweave._direct.facts import facts_of
from opweave._direct.recorder import Recorder
from opweave._torch.private import pytree


def call(recorder: Recorder, op: Any, args: Any, kwargs: Any) -> Any:
    """NotImplemented where the op is left to a tensor subclass."""
    facts, leaves = facts_of(op), pytree.tree_leaves((args, kwargs))
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
    named = {name: facts.among(args, kwargs, name) for name in facts.parameters}
    if any(isinstance(leaf, torch.ScriptObject) for leaf in leaves):
        kind, result = "a packed weight", packed.call(recorder, facts, named)
    elif facts.base.startswith("quantize_per") or any(each.is_quantized for each in tensors):
        kind, result = "a quantised tensor", quantised.call(recorder, facts, named)
    elif any(x.layout != torch.strided for x in tensors):
        kind, result = "a sparse tensor", sparse.call(recorder, facts, named)
    else:
        return NotImplemented
    if result is NotImplemented:
        raise recorder.refusal(f"{facts.name} is not captured for {kind}")
    return result
