"""Checks a translation against eager PyTorch, across opsets, dtypes and sizes."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import onnx
import torch

from opweave import Error, Program, export, verify
from opweave._torch.private import pytree

__all__ = ["check", "op_types"]

# One op rounds far less than the whole models that `verify` allows for.
_TOLERANCES = {torch.float32: (1e-4, 1e-5), torch.float64: (1e-7, 1e-9)}


class _Function(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *args: Any) -> Any:
        return self.function(*args)


def _copy(module: torch.nn.Module) -> torch.nn.Module:
    """What `torch.library.custom_op` returns cannot be copied, and need not be."""
    held = (value for part in module.modules() for value in vars(part).values())
    ops = {id(op): op for op in held if isinstance(op, torch.library.CustomOpDef)}
    return copy.deepcopy(module, ops)


def _cast(values: Any, dtype: torch.dtype | None) -> Any:
    def cast(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(dtype) if tensor.is_floating_point() else tensor

    return pytree.tree_map_only(torch.Tensor, cast, values)


def _dynamic_shapes(args: Sequence[Any], dynamic: Sequence[Sequence[int]]) -> Any:
    if len(dynamic) > len(args):
        raise ValueError(f"dynamic has {len(dynamic)} entries, for {len(args)} arguments")
    shapes = torch.export.ShapesCollection()
    for argument, axes in zip(args, dynamic, strict=False):
        for tensor in pytree.tree_leaves(argument) if axes else ():
            shapes[tensor] = {axis % tensor.ndim: torch.export.Dim.DYNAMIC for axis in axes}
    return shapes


def check(
    model: Callable[..., Any],
    *args: Any,
    plugins: Sequence[str | os.PathLike[str]] = (),
    target: str | os.PathLike[str] | None = None,
    opsets: Sequence[int | None] = (None,),
    dtypes: Sequence[torch.dtype] = (),
    dynamic: Sequence[Sequence[int]] | None = None,
    others: Sequence[tuple[Any, ...]] = (),
    rtol: float | None = None,
    atol: float | None = None,
    libraries: Sequence[str | os.PathLike[str]] = (),
    **options: Any,
) -> Program:
    """Export an op, a function or a module, and raise AssertionError unless it matches eager.

    Each model must also pass ONNX's checker, and use no decomposition in place of a translation.

    Args:
        opsets: Each is exported; None is the default opset.
        dtypes: The floating arguments, and a module's weights, are cast to each in turn.
        dynamic: For each argument, the axes that are left open and also run at other sizes.
        others: More tuples of arguments to compare on.
        libraries: Custom-op libraries for ONNX Runtime, with the kernels of a plugin's own nodes.
        options: Passed on to `opweave.export`.

    Returns:
        The last program.
    """
    if not opsets:
        raise ValueError("opsets must not be empty")
    module = model if isinstance(model, torch.nn.Module) else _Function(model)
    for dtype in dtypes or [None]:  # type: ignore[list-item]
        subject = module if dtype is None else _copy(module).to(dtype)
        given = pytree.tree_map_only(torch.Tensor, torch.clone, _cast(args, dtype))
        floats = {
            x.dtype
            for x in pytree.tree_leaves(given)
            if torch.is_tensor(x) and x.is_floating_point()
        }
        narrowest = min(floats, key=lambda each: each.itemsize, default=torch.float32)
        default_rtol, default_atol = _TOLERANCES.get(narrowest, (None, None))
        program = None
        for opset in opsets:
            try:
                if program is None:
                    program = export(
                        subject,
                        (*given, {}),
                        opset_version=opset,
                        dynamic_shapes=dynamic and _dynamic_shapes(given, dynamic),
                        plugins=plugins,
                        target=target,
                        **{"training": torch.onnx.TrainingMode.PRESERVE, **options},
                    )
                else:
                    program = program._with(opset=opset)
                for each in program.report.diagnostics:
                    if each.code in ("decomposed-op", "declined-translation"):
                        raise Error(each.message)
                onnx.checker.check_model(program.model_proto, full_check=True)
                verify(
                    program,
                    samples=_cast(list(others), dtype),
                    rtol=default_rtol if rtol is None else rtol,
                    atol=default_atol if atol is None else atol,
                    libraries=libraries,
                )
            except (
                Error,
                onnx.checker.ValidationError,
                onnx.shape_inference.InferenceError,
            ) as error:
                where = f"opset {opset}" if opset else "the default opset"
                where += f", with {dtype}" if dtype else ""
                raise AssertionError(f"at {where}: {error}") from error
    assert program is not None
    return program


def _nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _nodes(attribute.g)


def op_types(program: Program) -> list[str]:
    """The op of every node in order, with those of subgraphs after their owner."""
    return [node.op_type for node in _nodes(program.model_proto.graph)]
