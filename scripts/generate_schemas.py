"""Regenerate the ATen signatures and the SDK's op names from the installed torch and onnx."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
import torch

ROOT = Path(__file__).resolve().parent.parent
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


def aten_schemas() -> list[Any]:
    """Ops of the dispatcher, without TorchScript's built-ins on lists, strings and numbers."""
    found = {
        full_name(schema): schema
        for schema in torch._C._jit_get_all_schemas()
        if schema.name.startswith("aten::") and torch._C._dispatch_has_kernel(full_name(schema))
    }
    return [found[name] for name in sorted(found)]


def signature_file(schemas: list[Any]) -> str:
    lines = [f"# The ATen ops of torch {TORCH}. {NOTICE}", "signatures:"]
    lines += [f"  - {json.dumps(str(schema))}" for schema in schemas]
    for device in ("CPU", "CUDA"):
        names = map(full_name, schemas)
        key = f"Autocast{device}"
        cast = [n for n in names if torch._C._dispatch_has_kernel_for_dispatch_key(n, key)]
        lines += [f"autocast_{device.lower()}: [{', '.join(cast)}]"]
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
    schemas = aten_schemas()
    (ROOT / "schemas/aten.yaml").write_text(signature_file(schemas))
    names = (schema.name.removeprefix("aten::") for schema in schemas)
    write_header("aten", "ATen's ops by name.", (n for n in names if not UNNAMED.search(n)))
    history = onnx.defs.get_all_schemas_with_history()
    standard = (s.name for s in history if not s.domain and s.since_version <= NEWEST_OPSET)
    write_header("onnx", "ONNX's ops by name.", standard)


if __name__ == "__main__":
    main()
