"""Testing a custom op, and verifying with the kernels of a plugin's own nodes."""

import os
import subprocess
from pathlib import Path

import opweave
import pytest
import torch
from acme_ops import SWISH, X, swish
from kit import Fn, convert, save, write_plugin
from opweave import testing
from opweave.__main__ import main

EXAMPLE = Path(__file__).parents[2] / "examples/custom_op"
ROW = """
signatures: ["kernels::smooth(Tensor x, float decay) -> Tensor"]
ops: [{op: kernels::smooth, node: org.example.dsp::Smooth, attributes: {decay: %s}}]
"""


@torch.library.custom_op("kernels::smooth", mutates_args=())
def smooth(x: torch.Tensor, decay: float) -> torch.Tensor:
    levels = [torch.zeros_like(x[..., 0])]
    for sample in x.unbind(-1):
        levels.append(decay * levels[-1] + (1 - decay) * sample)
    return torch.stack(levels[1:], -1)


smooth.register_fake(lambda x, decay: torch.empty_like(x))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    headers = f"-isystem{os.environ['CONDA_PREFIX']}/include/onnxruntime/core/session"
    for command in (
        ["ccache", "g++", "-fPIC", headers, "-c", EXAMPLE / "runtime_op.cpp"],
        ["g++", "-shared", "runtime_op.o", "-o", "kernels.so"],
    ):
        subprocess.run(command, check=True, cwd=folder)
    return folder / "kernels.so"


def plugin(decay):
    folder = write_plugin(ROW % decay)
    manifest = folder / "plugin.yaml"
    manifest.write_text(manifest.read_text().replace("com.acme: 3", "org.example.dsp: 1"))
    return folder


@pytest.mark.parametrize("subject", [swish, Fn(swish)], ids=["op", "module"])
def test_check_takes_what_custom_op_returns(subject):
    folder = write_plugin(SWISH + "ops: [{op: acme::swish, formula: 'x * sigmoid(x * beta)'}]")
    program = testing.check(subject, X, plugins=[folder], dtypes=[torch.float64, torch.float32])
    assert testing.op_types(program) == ["Mul", "Sigmoid", "Mul"]


def test_check_runs_a_plugins_kernels(library):
    def model(x):
        return smooth(x, 0.25)

    testing.check(model, X, plugins=[plugin("$decay")], libraries=[library], dynamic=[[1]])
    with pytest.raises(AssertionError, match="diverges is kernels::smooth"):
        testing.check(model, X, plugins=[plugin("0.5, was: $decay")], libraries=[library])


def test_the_command_takes_a_library(library, capsys):
    save(lambda x: smooth(x, 0.25), X)
    convert("--plugin", plugin("$decay"))
    assert main(["verify", "m.pt2", "m.onnx", "--library", str(library)]) == 0
    assert main(["verify", "m.pt2", "m.onnx", "--library", "absent.so"]) == 2
    assert "cannot load the custom-op library" in capsys.readouterr().err
    with pytest.raises(TypeError, match="list of paths"):
        opweave.verify("m.onnx", "m.pt2", libraries=library)
