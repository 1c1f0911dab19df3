"""Bring the ATen signatures and the SDK's op names up to the installed torch and onnx.

One file of signatures serves the archives of every release, so ops that torch has dropped stay.
"""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
import torch
import yaml

ROOT = Path(__file__).resolve().parent.parent
SIGNATURES = ROOT / "schemas/aten.yaml"
NEWEST_OPSET = 26
TORCH = ".".join(torch.__version__.split(".")[:2])
NOTICE = "Written by scripts/generate_schemas.py; do not edit."
# C++ keywords and macros, and ops that no inference graph holds.
UNNAMED = re.compile(
    r"^(and|or|not|xor|double|float|int|long|short|char|bool)$"
    r"|^_|_$|backward|cudnn|miopen|mkldnn|fbgemm|sparse|nested|quantize|^slow_|^thnn_|^q_"
)


def full_name(schema: Any) -> str:
    return f"{schema.name}.{schema.overload_name}" if schema.overload_name else str(schema.name)


def aten_schemas() -> dict[str, Any]:
    """Ops of the dispatcher, without TorchScript's built-ins on lists, strings and numbers."""
    return {
        full_name(schema): schema
        for schema in torch._C._jit_get_all_schemas()
        if schema.name.startswith("aten::") and torch._C._dispatch_has_kernel(full_name(schema))
    }


def defaults(schema: Any) -> dict[str, Any]:
    return {each.name: each.default_value for each in schema.arguments if each.has_default_value()}


def check_defaults(old: Any, new: Any) -> None:
    """An archive leaves out the arguments that had their defaults when it was saved."""
    if any(defaults(new).get(name, ...) != value for name, value in defaults(old).items()):
        raise SystemExit(f"older archives would change their meaning:\n  {old}\n  {new}")


def signature_file(text: str) -> str:
    written_for = re.findall(r"\d+", text.partition("\n")[0])[-2:]
    if [*map(int, written_for)] > [*map(int, TORCH.split("."))]:
        raise SystemExit(f"this needs torch {'.'.join(written_for)} or later, not {TORCH}")
    before = yaml.safe_load(text)
    signatures = {each.partition("(")[0]: each for each in before["signatures"]}
    installed = aten_schemas()
    for name, schema in installed.items():
        if signatures.get(name, str(schema)) != str(schema):
            check_defaults(torch._C.parse_schema(signatures[name]), schema)
        signatures[name] = str(schema)
    lines = [f"# The ATen ops of torch 2.6 to {TORCH}. {NOTICE}", "signatures:"]
    lines += [f"  - {json.dumps(signatures[name])}" for name in sorted(signatures)]
    for device in ("CPU", "CUDA"):
        key = f"autocast_{device.lower()}"
        is_cast = torch._C._dispatch_has_kernel_for_dispatch_key
        cast = {name for name in installed if is_cast(name, f"Autocast{device}")}
        cast |= set(before[key]) - installed.keys()
        lines += [f"{key}: [{', '.join(sorted(cast))}]"]
    return "\n".join(lines) + "\n"


def write_header(namespace: str, about: str, names: Iterable[str]) -> None:
    objects = ", ".join(f'{name}("{namespace}::{name}")' for name in sorted(set(names)))
    path = ROOT / "sdk/include/opweave" / f"{namespace}_ops.hpp"
    path.write_text(
        f"// {about} {NOTICE}\n#pragma once\n\n#include <opweave/op.hpp>\n\n"
        f"namespace opweave::{namespace} {{\n\n// NOLINTBEGIN(readability-identifier-naming)\n"
        f"inline constexpr Op {objects};\n// NOLINTEND(readability-identifier-naming)\n\n"
        f"}}  // namespace opweave::{namespace}\n"
    )
    subprocess.run(["clang-format", "-i", path], check=True)


def main() -> None:
    text = signature_file(SIGNATURES.read_text())
    SIGNATURES.write_text(text)
    names = re.findall(r'"aten::(\w+)', text)
    write_header("aten", "ATen's ops by name.", (n for n in names if not UNNAMED.search(n)))
    history = onnx.defs.get_all_schemas_with_history()
    standard = (s.name for s in history if not s.domain and s.since_version <= NEWEST_OPSET)
    write_header("onnx", "ONNX's ops by name.", standard)


if __name__ == "__main__":
    main()
