"""Checks the types of `export`'s arguments, before any work starts."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, KeysView, Mapping, Sequence, ValuesView
from typing import Any, TypeAlias

import numpy as np
import torch

Check: TypeAlias = Callable[[Any], bool]


def _a(*types: Any) -> Check:
    return lambda value: isinstance(value, types)


def _either(*checks: Check) -> Check:
    return lambda value: any(check(value) for check in checks)


def _many(check: Check, kind: Any = Sequence) -> Check:
    return lambda v: isinstance(v, kind) and not isinstance(v, str) and all(map(check, v))


def _mapping(key: Check, item: Check) -> Check:
    return lambda v: isinstance(v, Mapping) and all(key(k) and item(v[k]) for k in v)


def _integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _flag(value: Any) -> bool:
    return isinstance(value, int | np.integer | np.bool_) and value in (0, 1)


def _module_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, torch.nn.Module)


def _op(value: Any) -> bool:
    return callable(value) and not isinstance(value, torch.nn.Module)


_NONE, _TEXT, _PATH = _a(type(None)), _a(str), _a(str, os.PathLike)
_FLAG = "True or False", _flag
_OPTIONAL_FLAG = "True, False or None", _either(_NONE, _flag)
_NAMES = "a list of strings", _either(_NONE, _many(_TEXT, Sequence | KeysView | ValuesView))
_AXES = _either(_NONE, _mapping(_integer, _TEXT), _many(_integer))

_EXPECTED: dict[str, tuple[str, Check]] = {
    "model": (
        "an nn.Module, an ExportedProgram, a ScriptModule or a ScriptFunction",
        _a(torch.nn.Module, torch.export.ExportedProgram, torch.jit.ScriptFunction),
    ),
    "args": (
        "a tuple of arguments, or one tensor",
        _a(tuple, list, dict, torch.Tensor, type(None)),
    ),
    "f": (
        "a path, or a file open for writing bytes",
        _either(_NONE, _PATH, lambda f: hasattr(f, "write") and not hasattr(f, "encoding")),
    ),
    "kwargs": ("a dict with string keys", _either(_NONE, _mapping(_TEXT, lambda _: True))),
    "verbose": _OPTIONAL_FLAG,
    "input_names": _NAMES,
    "output_names": _NAMES,
    "opset_version": ("an int", _either(_NONE, _integer)),
    "dynamo": _FLAG,
    "external_data": _OPTIONAL_FLAG,
    "dynamic_shapes": (
        "a dict, a tuple or a list",
        _either(_NONE, _a(dict, tuple, list), lambda v: hasattr(v, "dynamic_shapes")),
    ),
    "custom_translation_table": (
        "a dict from ops to functions",
        _either(_NONE, _mapping(_op, callable)),
    ),
    "report": ("True, False or a path", _either(_a(bool), _PATH)),
    "optimize": _FLAG,
    "verify": _FLAG,
    "profile": _FLAG,
    "dump_exported_program": _FLAG,
    "artifacts_dir": ("a path", _PATH),
    "export_params": _FLAG,
    "keep_initializers_as_inputs": _OPTIONAL_FLAG,
    "dynamic_axes": (
        "a dict from names to {axis: name} or to lists of axes",
        _either(_NONE, _mapping(_TEXT, _AXES)),
    ),
    "training": ("a torch.onnx.TrainingMode", _either(_NONE, _a(torch.onnx.TrainingMode))),
    "operator_export_type": (
        "a torch.onnx.OperatorExportTypes",
        _either(_NONE, _a(torch.onnx.OperatorExportTypes)),
    ),
    "do_constant_folding": _FLAG,
    "custom_opsets": ("a dict from domains to ints", _either(_NONE, _mapping(_TEXT, _integer))),
    "export_modules_as_functions": (
        "True, False or a set of nn.Module classes",
        _either(_a(bool), _many(_module_class, Collection)),
    ),
    "autograd_inlining": _FLAG,
    "plugins": ("a list of names or folders", _either(_NONE, _many(_PATH))),
    "target": ("a name or a folder", _either(_NONE, _PATH)),
    "passes": ('a list such as ["int4:block=64"]', _either(_NONE, _many(_TEXT))),
    "fallback": ('"aten" or None', _either(_NONE, _TEXT, _a(bool))),
    "expose_state": _OPTIONAL_FLAG,
    "assume_finite": _FLAG,
    "checks": _FLAG,
    "capture": ('"auto", "direct" or "export"', _TEXT),
}


def check_types(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        expected, check = _EXPECTED[name]
        if not check(value):
            shown = repr(value)
            shown = shown if len(shown) <= 60 else f"this {type(value).__name__}"
            raise TypeError(f"{name} must be {expected}, not {shown}")
