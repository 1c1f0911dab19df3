"""The last resort for an op with no translation: PyTorch's decomposition of that op alone."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.proxy_tensor import make_fx

from opweave._torch import private
from opweave._torch.ops import decomposition_of
from opweave._torch.private import pytree


def _same_types(found: Any, recorded: Any) -> bool:
    def types(values: Any) -> list[Any]:
        leaves = pytree.tree_leaves(values)
        return [(x.dtype, x.ndim) if isinstance(x, torch.Tensor) else None for x in leaves]

    return types(found) == types(recorded)


def decompose(node: fx.Node) -> fx.GraphModule | None:
    """A graph of `node.all_input_nodes`, or None if there is none that holds at every size."""
    function = decomposition_of(node.target)
    operands = [operand.meta.get("val") for operand in node.all_input_nodes]
    mode = private.detect_fake_mode([*operands, node.meta.get("val")])
    if function is None or mode is None:
        return None

    def run(*values: Any) -> Any:
        given = dict(zip(node.all_input_nodes, values, strict=True))
        args, kwargs = fx.map_arg((node.args, node.kwargs), given.__getitem__)
        result = function(*args, **kwargs)
        if result is NotImplemented or not _same_types(result, node.meta["val"]):
            raise NotImplementedError
        return tuple(result) if isinstance(result, list | tuple) else result

    with contextlib.ExitStack() as stack:
        if mode.shape_env is not None:
            # A decomposition that branches on a dynamic size would be right for the example only.
            stack.enter_context(mode.shape_env.error_on_new_guards())
            stack.enter_context(mode.shape_env.ignore_fresh_unbacked_symbols())
        for context in (mode, private.enable_python_dispatcher(), torch.no_grad()):
            stack.enter_context(context)
        # One object for two operands would be traced as one.
        operands = [x.detach() if isinstance(x, torch.Tensor) else x for x in operands]
        try:
            pieces: fx.GraphModule = make_fx(run)(*operands)
        except Exception:
            return None
    if any(piece.target is node.target for piece in pieces.graph.nodes):
        return None
    return pieces
