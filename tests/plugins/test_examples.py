"""The examples and the template, each built against the installed SDK."""

import os
import re
import subprocess
import sys
from pathlib import Path

import torch
from kit import attributes, check, convert, install, op_types, opweave, save
from torch import nn
from torch.library import custom_op

EXAMPLES = Path(__file__).parents[2] / "examples"


def define(name, function, fake=None, writes=()):
    op = custom_op(name, function, mutates_args=writes)
    op.register_fake(fake or function)
    return op


def test_yaml_plugin():
    def snake(x: torch.Tensor, alpha: torch.Tensor) -> torch.Tensor:
        return x + (alpha * x).sin().square() / alpha

    def decibels(power: torch.Tensor, floor: float | None = None) -> torch.Tensor:
        return 10 * power.log10() if floor is None else (10 * power.log10()).clamp(min=floor)

    def mid_side(left: torch.Tensor, right: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return (left + right) / 2, (left - right) / 2

    ops = {f.__name__: define(f"audio::{f.__name__}", f) for f in (snake, decibels, mid_side)}

    def model(a, b):
        return (
            ops["snake"](a, b),
            ops["decibels"](a),
            ops["decibels"](a, -3.0),
            ops["mid_side"](a, b),
        )

    flags = ["--plugin", install(EXAMPLES / "yaml_plugin")]
    check(model, torch.rand(3, 4), torch.rand(3, 4) + 1, flags=flags, opsets=(11, 21))


def test_cpp_plugin():
    def bounds(
        clouds: list[torch.Tensor], margin: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        margin = 0 if margin is None else margin
        return torch.cat(clouds).amin(0) - margin, torch.cat(clouds).amax(0) + margin

    def columns(cloud: torch.Tensor) -> list[torch.Tensor]:
        return [column.clone() for column in cloud.unbind(1)]

    def within(cloud: torch.Tensor, radius: float) -> torch.Tensor:
        return cloud[cloud.norm(dim=1) <= radius]

    def recenter(cloud: torch.Tensor) -> torch.Tensor:
        center = cloud.mean(0)
        cloud -= center
        return center

    define("points::bounds", bounds)
    define("points::columns", columns)
    define(
        "points::within",
        within,
        lambda cloud, radius: cloud.new_empty(torch.library.get_ctx().new_dynamic_size(), 3),
    )
    define("points::recenter", recenter, writes=["cloud"])
    ops = torch.ops.points

    def model(cloud):
        cloud = cloud.clone()
        center = ops.recenter(cloud[1:])
        near = ops.within(cloud, 1.5)
        return (
            ops.bounds([cloud, near]),
            ops.bounds([cloud], center),
            ops.columns(near),
            torch.ones(near.shape[0]),
        )

    flags = ["--plugin", install(EXAMPLES / "cpp_plugin")]
    check(
        model,
        torch.randn(5, 3),
        dynamic=[[0]],
        others=[(torch.randn(20, 3),)],
        flags=flags,
        opsets=(13, 21),
    )


def test_custom_op():
    install(EXAMPLES / "custom_op")
    said = subprocess.check_output(
        [sys.executable, EXAMPLES / "custom_op/run.py", "stage"], text=True
    )
    assert "matches eager" in said


def test_vendor_plugin():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.Parameter(torch.rand(16))
            self.layers = nn.Sequential(nn.Linear(16, 32), nn.GELU("tanh"), nn.Linear(32, 3))

        def forward(self, x):
            return -self.layers(
                self.gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 0.125))
            )

    save(Net(), torch.randn(2, 16), dynamic=[[0]])
    flags = "--target", install(EXAMPLES / "vendor_plugin"), "--fix-axis", "x:0=1"
    proto = convert(*flags)
    assert op_types(proto) == ["RmsNorm", "TiledLinear", "FastGelu", "Gemm", "Mul"]
    assert attributes(proto.graph.node[0]) == {"epsilon": 0.125}
    assert "multiples of 16" in opweave("explain", "m.pt2", *flags)


def test_npu():
    install(EXAMPLES / "npu")
    said = subprocess.check_output([sys.executable, EXAMPLES / "npu/run.py", "stage"], text=True)
    assert said.count("matches PyTorch") == 3 and "'ConvRelu': 9" in said


def test_a_new_plugin_installs_with_pip_and_passes_its_own_test():
    opweave("plugin", "new", "fresh-ops")
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--prefix", "venv", "./fresh-ops"], check=True)
    active = {**os.environ, "VIRTUAL_ENV": str(Path("venv").resolve())}
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="fresh-ops", env=active, check=True)

    library = Path("venv/share/opweave/plugins/fresh_ops/libfresh_ops_ops.so")
    needed = subprocess.check_output(["ldd", library], text=True).split()
    assert not [
        name for name in needed if name.startswith(("libonnx", "libproto", "libyaml", "libopweave"))
    ]
    assert "is not empty" in opweave("plugin", "new", "fresh-ops", status=2)


def test_the_guide_quotes_code_that_is_built():
    guide = (EXAMPLES.parent / "docs/plugins.md").read_text()
    (quoted,) = re.findall(r"OPWEAVE_TRANSLATION.*?\n}\n", guide, re.S)
    assert quoted in (EXAMPLES / "cpp_plugin/points.cpp").read_text()
