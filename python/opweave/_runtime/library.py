"""The custom-op library with which ONNX Runtime runs fallback nodes."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import torch

from opweave._installation import installation
from opweave._torch import private
from opweave._torch.private import pytree
from opweave.errors import UsageError

_NAMESPACE = "opweave_runtime"


def _holds_numbers(formal: Any) -> bool:
    kind = formal.real_type
    while kind.containedTypes():
        kind = kind.containedTypes()[0]
    return kind.kind() in ("NumberType", "ComplexType", "SymBoolType", "SymFloatType")


def _as_tensor(result: torch.Tensor | complex | None) -> torch.Tensor | None:
    if result is None or isinstance(result, torch.Tensor):
        return result
    dtypes: dict[type, torch.dtype] = {float: torch.float64, complex: torch.complex128}
    return torch.tensor(result, dtype=dtypes.get(type(result)))


def _call_as_twin(op: Any, *given: Any) -> list[torch.Tensor | None]:
    schema = private.schema(op)
    args, kwargs = [], {}
    for formal, value in zip(schema.arguments, given, strict=True):
        if _holds_numbers(formal):
            value = pytree.tree_map_only(torch.Tensor, torch.Tensor.item, value)
        if formal.kwarg_only:
            kwargs[formal.name] = value
        else:
            args.append(value)
    results = op(*args, **kwargs)
    results = [results] if len(schema.returns) == 1 else results or []
    pairs = zip(schema.returns, results, strict=True)
    own = [result for formal, result in pairs if not formal.is_write]
    return [_as_tensor(result) for result in pytree.tree_leaves(own)]


@functools.cache
def _twins() -> torch.library.Library:
    """libtorch's stable C interface passes no Scalar, and no results of mixed types. For such an op
    the library asks for a twin that has tensors in place of numbers, and one list of results."""
    twins = torch.library.Library(_NAMESPACE, "FRAGMENT")

    def define_twin(name: str, overload: str, signature: str) -> None:
        twin = signature.partition("(")[0]
        if hasattr(getattr(torch.ops, _NAMESPACE), twin):
            return
        namespace, _, local = name.partition("::")
        op = getattr(getattr(getattr(torch.ops, namespace), local), overload or "default")
        twins.define(signature)
        twins.impl(twin, functools.partial(_call_as_twin, op), "CompositeImplicitAutograd")

    twins.define("define_twin(str name, str overload, str signature) -> ()")
    twins.impl("define_twin", define_twin, "CompositeImplicitAutograd")
    return twins


def runtime_library() -> Path:
    """The library that lets a session of ONNX Runtime run fallback nodes, by calling PyTorch.

    Give it, as a string, to `onnxruntime.SessionOptions.register_custom_ops_library`. Custom ops
    must be defined in the process before the session is made.
    """
    if torch.__version__ < "2.13":
        raise UsageError(
            f"fallback nodes cannot run with torch {torch.__version__}, whose C interface lacks "
            "what they need\n  help: install torch 2.13 or later"
        )
    path = installation() / "lib" / "libopweave_runtime.so"
    if not path.is_file():
        raise UsageError(
            f"fallback nodes cannot run, as {path} was not built\n"
            "  help: build opweave where CMake finds libtorch and the headers of ONNX Runtime"
        )
    _twins()
    return path
