"""`python -m opweave`: the commands that need PyTorch. All others go to the native command."""

from __future__ import annotations

import argparse
import importlib
import os
import re
import sys
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import opweave
from opweave._frontend.refusals import require_torchscript
from opweave._installation import installation
from opweave._pretrained.tasks import TASK_NAMES

_USAGE = """\
python -m opweave export NAME|FOLDER -o DIR         export a pretrained model of Hugging Face
python -m opweave verify MODEL.pt2 MODEL.onnx       compare a converted model with PyTorch
python -m opweave convert MODEL.pt --input SHAPE    convert a saved TorchScript model
Every other command is that of the native opweave:
"""
_TRUST = "PyTorch loads the file and may run code in it, so use only files that you trust."
# The size of a named axis in the example, which nothing in the result depends on.
_EXAMPLE_SIZE = 2


def _parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"python -m opweave {command}", description=f"{description} {_TRUST}"
    )
    parser.add_argument(
        "--import",
        dest="modules",
        metavar="MODULE",
        action="append",
        type=importlib.import_module,
        help="a Python module that defines the model's custom ops",
    )
    return parser


def _verify(words: Sequence[str]) -> None:
    parser = _parser("verify", "Compare an ONNX model with the program that it came from.")
    parser.add_argument("original", metavar="MODEL.pt2")
    parser.add_argument("model", metavar="MODEL.onnx")
    parser.add_argument("--rtol", type=float, help="default: by dtype")
    parser.add_argument("--atol", type=float, help="default: by dtype")
    parser.add_argument(
        "--library",
        dest="libraries",
        metavar="FILE",
        action="append",
        default=[],
        help="a custom-op library for ONNX Runtime, with kernels for a plugin's nodes",
    )
    given = parser.parse_args(words)
    result = opweave.verify(
        given.model, given.original, rtol=given.rtol, atol=given.atol, libraries=given.libraries
    )
    print(f"{given.model} {result}")


def _input(text: str) -> tuple[torch.Tensor, dict[int, str]]:
    """An example, and the names of its dynamic axes."""
    match = re.fullmatch(r"\s*(?:(\w*)\s*\[([^][]*)\]|([^][]+))\s*", text)
    dtype = getattr(torch, match[1].lower() if match[1] else "float32", None) if match else None
    sizes = [each.strip() for each in (match[2] or match[3] or "").split(",")] if match else []
    sizes = sizes if any(sizes) else []
    if not isinstance(dtype, torch.dtype) or not all(
        n.isdecimal() or n.isidentifier() for n in sizes
    ):
        raise argparse.ArgumentTypeError(f"'{text}' is not like batch,3,224,224 or int64[batch,12]")
    example = torch.zeros([int(n) if n.isdecimal() else _EXAMPLE_SIZE for n in sizes], dtype=dtype)
    return example, {axis: name for axis, name in enumerate(sizes) if not name.isdecimal()}


def _add_conversion_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--opset", metavar="N", type=int)
    parser.add_argument("--plugin", metavar="NAME|DIR", action="append")
    parser.add_argument("--target", metavar="NAME|DIR")
    parser.add_argument("--pass", dest="passes", metavar="NAME[:KEY=VALUE,...]", action="append")
    parser.add_argument("--fallback", choices=["aten"])
    parser.add_argument("--external-data", choices=["auto", "always"], default="auto")
    state = parser.add_mutually_exclusive_group()
    state.add_argument("--expose-state", action="store_true", default=None)
    state.add_argument("--reset-state", action="store_false", default=None, dest="expose_state")
    parser.add_argument("--assume-finite", action="store_true")
    parser.add_argument("--no-checks", action="store_true")
    parser.add_argument("--no-optimize", action="store_true")
    parser.add_argument("--report", metavar="FILE", default=False)


def _conversion_options(given: argparse.Namespace) -> dict[str, Any]:
    return {
        "opset_version": given.opset,
        "plugins": given.plugin,
        "target": given.target,
        "passes": given.passes,
        "fallback": given.fallback,
        "external_data": given.external_data == "always",
        "expose_state": given.expose_state,
        "assume_finite": given.assume_finite,
        "checks": not given.no_checks,
        "optimize": not given.no_optimize,
        "report": given.report,
    }


def _fixed_axis(text: str) -> tuple[str, int]:
    name, _, size = text.partition("=")
    if not size.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not like batch_size=1")
    return name.strip(), int(size)


def _show_warning(message: Warning | str, category: type[Warning], *_: Any) -> None:
    if issubclass(category, opweave.ExportWarning):
        print(f"warning: {message}", file=sys.stderr)


def _export(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "python -m opweave export",
        description="Export a model of transformers, timm or sentence-transformers, and verify it.",
    )
    parser.add_argument("model", metavar="NAME|FOLDER", help="a name on the hub, or a folder")
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
    parser.add_argument("--task", help=f"default: from the config; one of {', '.join(TASK_NAMES)}")
    parser.add_argument(
        "--trust-remote-code", action="store_true", help="let code from the model's repository run"
    )
    parser.add_argument("--no-verify", action="store_true", help="do not run the result")
    parser.add_argument(
        "--fix-axis", metavar="NAME=SIZE", action="append", default=[], type=_fixed_axis
    )
    _add_conversion_options(parser)
    given = parser.parse_args(words)
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning  # type: ignore[assignment]
        try:
            result = opweave.export_pretrained(
                given.model,
                given.output,
                task=given.task,
                trust_remote_code=given.trust_remote_code,
                verify=not given.no_verify,
                verbose=True,
                fixed_axes=dict(given.fix_axis),
                **_conversion_options(given),
            )
        except ValueError as error:
            raise opweave.UsageError(str(error)) from error
    print(result)


def _convert(words: Sequence[str]) -> None:
    parser = _parser("convert", "Convert a model that torch.jit.save wrote.")
    parser.add_argument("model", metavar="MODEL.pt", type=Path)
    parser.add_argument(
        "--input",
        dest="inputs",
        metavar="SHAPE",
        action="append",
        default=[],
        type=_input,
        help="one for each input, such as batch,3,224,224 or int64[batch,length]",
    )
    parser.add_argument("-o", "--output", metavar="OUT.onnx", type=Path)
    for names in ("--input-names", "--output-names"):
        parser.add_argument(names, metavar="A,B", type=lambda text: text.replace(",", " ").split())
    _add_conversion_options(parser)
    given = parser.parse_args(words)
    output = given.output or given.model.with_suffix(".onnx")
    if output.exists() and output.samefile(given.model):
        raise opweave.UsageError(f"the output would replace {given.model}")
    require_torchscript(f"reading {given.model}", "export the original module with opweave.export")
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            model = torch.jit.load(given.model, map_location="cpu")
    except (RuntimeError, ValueError) as error:
        raise opweave.UsageError(f"cannot load {given.model}: {error}") from error
    try:
        program = opweave.export(
            model,
            tuple(example for example, _ in given.inputs),
            output,
            dynamic_shapes=[axes for _, axes in given.inputs],
            input_names=given.input_names,
            output_names=given.output_names,
            **_conversion_options(given),
        )
    except TypeError as error:
        raise opweave.UsageError(f"{error}\n  help: give one --input for each tensor") from error
    except ValueError as error:
        raise opweave.UsageError(str(error)) from error
    print(f"wrote {output}: opset {program.report.opset}")


def _is_torchscript(word: str) -> bool:
    if not os.path.isfile(word) or not zipfile.is_zipfile(word):
        return False
    with zipfile.ZipFile(word) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())


def main(words: Sequence[str]) -> int:
    command, rest = words[0] if words else "--help", words[1:]
    try:
        if command == "export":
            _export(rest)
            return 0
        if command == "verify":
            _verify(rest)
            return 0
        if command == "convert" and (
            {"-h", "--help"} & set(rest) or any(map(_is_torchscript, rest))
        ):
            _convert(rest)
            return 0
    except (opweave.Error, ImportError, zipfile.BadZipFile) as error:
        print(f"error: {error}", file=sys.stderr)
        refusals = opweave.CaptureError, opweave.ConversionError, opweave.VerificationError
        return 1 if isinstance(error, refusals) else 2
    except KeyboardInterrupt:
        return 130
    if command in ("-h", "--help"):
        print(_USAGE, flush=True)
    native = installation() / "bin" / "opweave"
    os.execv(native, [str(native), command, *rest])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
