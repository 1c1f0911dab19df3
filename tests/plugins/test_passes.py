"""Passes of a plugin's own, patterns of ONNX's ops, and what is said when they are faulty."""

import subprocess
from pathlib import Path

import opweave as api
import pytest
import torch
from kit import assert_matches, attributes, convert, op_types, opweave, refusal, save, write_plugin
from onnx import TensorProto, numpy_helper
from torch import nn

X = torch.randn(1, 4, 8, 8)
LEAKY = """
    passes:
      - name: leaky
        description: Lets a little through
        lossy: true
        options: {slope: {default: 0.5, min: 0, max: 1}, mode: {default: fast, in: [fast, exact]}}
        ops: [{op: onnx::Relu, node: LeakyRelu, attributes: {alpha: $slope}}]
      - name: double
        ops: [{op: onnx::LeakyRelu, formula: "onnx::LeakyRelu(X, alpha=alpha * 2)"}]
    """


def slope(*flags):
    (node,) = convert(*flags).graph.node
    return attributes(node).get("alpha")


def test_passes_run_when_asked_and_in_order():
    save(torch.relu, X)
    plugin = "--plugin", write_plugin(LEAKY)
    assert slope(*plugin) is None
    assert slope(*plugin, "--pass", "leaky") == 0.5
    assert slope(*plugin, "--pass", "leaky: slope = 0.125", "--pass", "double") == 0.25
    assert slope(*plugin, "--pass", "double", "--pass", "leaky") == 0.5


def test_a_targets_passes_come_first():
    save(torch.relu, X)
    target = write_plugin(LEAKY + "target: {passes: ['leaky:slope=0.25']}")
    assert slope("--target", target) == 0.25
    assert slope("--target", target, "--pass", "double") == 0.5
    assert "ran leaky:slope=0.25 (lossy, 1 node)" in opweave("check", "m.pt2", "--target", target)


def test_explain_and_list_show_passes():
    save(torch.relu, X)
    folder = write_plugin(LEAKY)
    said = opweave("explain", "m.pt2", "--plugin", folder, "--pass", "leaky")
    assert "replaced by pass 'leaky'" in said and "won: LeakyRelu" in said
    listed = opweave("plugin", "list", OPWEAVE_PLUGIN_PATH=str(folder.parent))
    assert "pass leaky:slope=0.5,mode=fast (lossy)  Lets a little through" in listed
    assert "pass int4:block=32" in listed


@pytest.mark.parametrize(
    "asked, message",
    [
        ("leeky", "no pass 'leeky'; did you mean 'leaky'"),
        ("Int4", "did you mean 'int4'"),
        ("leaky:slop=1", "no option 'slop'; did you mean 'slope'"),
        ("leaky:slope=steep", "must be a number, not 'steep'"),
        ("leaky:slope=2", "must be at most 1"),
        ("leaky:slope", "needs a value"),
        ("leaky:slope=1,slope=0", "given twice"),
        ("leaky:mode=fats", "must be one of 'fast', 'exact'"),
        ("leaky:mode=exakt", "did you mean 'exact'"),
        ("int4:block=1.5", "must be a whole number"),
        ("int4:symmetric=maybe", "must be true or false"),
    ],
)
def test_a_slip_in_asking_is_named(asked, message):
    save(torch.relu, X)
    assert message in refusal("--plugin", write_plugin(LEAKY), "--pass", asked, status=2)
    assert not Path("m.onnx").exists()


@pytest.mark.parametrize(
    "body, message",
    [
        ("{name: p}", "has no 'ops' or 'patterns'"),
        ("{name: p, ops: [{op: aten::relu, formula: self}]}", "never meets 'aten::relu'"),
        ("{name: p, ops: [{op: onnx::Relu, formula: 'X * gian'}], options: {gain: 1}}", "gian"),
        ("{name: p, patterns: [{match: 'onnx::Relu(exp(x))', formula: x}]}", "cannot match"),
        ("{name: p, options: {n: {default: 0, min: 1}}}", "must be at least 1"),
    ],
)
def test_a_faulty_pass_is_found_by_the_check(body, message):
    assert message in opweave("plugin", "check", write_plugin(f"passes: [{body}]"), status=2)


def test_a_pass_that_leaves_an_invalid_graph_changes_no_file():
    save(torch.relu, X)
    Path("m.onnx").write_text("earlier")
    row = "{op: onnx::Relu, formula: 'onnx::Flatten(X)'}"
    folder = write_plugin(f"passes: [{{name: flat, ops: [{row}]}}]")
    said = refusal("--plugin", folder, "--pass", "flat", status=2)
    assert "pass 'flat'" in said and "invalid graph" in said
    assert Path("m.onnx").read_text() == "earlier"


THROWING = """
#include <opweave/plugin.hpp>
#include <stdexcept>
using namespace opweave;
OPWEAVE_TRANSLATION(at_once) { throw std::runtime_error("out of tiles"); }
OPWEAVE_TRANSLATION(while_writing) {
  const Value weight = ctx.tensor("W");
  const auto kernel = [](const Rows&) { throw std::runtime_error("out of tiles"); };
  return onnx::Conv(ctx.tensor("X"),
                    transform_weights({weight}, {{weight.dtype(), weight.shape()}}, kernel)[0]);
}
"""


def test_a_pass_that_throws_is_named_and_changes_no_file():
    names = "at_once", "while_writing"
    passes = ", ".join(f"{{name: {n}, ops: [{{op: onnx::Conv, function: {n}}}]}}" for n in names)
    folder = write_plugin(f"library: faulty\npasses: [{passes}]")
    Path("faulty.cpp").write_text(THROWING)
    sdk = Path(__file__).parents[2] / "sdk/include"
    subprocess.run(
        ["ccache", "g++", "-std=c++20", "-fPIC", f"-I{sdk}", "-c", "faulty.cpp"], check=True
    )
    subprocess.run(["g++", "-shared", "faulty.o", "-o", folder / "libfaulty.so"], check=True)
    save(nn.Conv2d(4, 64, 3), X)
    Path("m.onnx").write_text("earlier")
    before = set(Path().iterdir())
    for name in names:
        said = refusal("--plugin", folder, "--pass", name, status=2)
        assert f"pass '{name}'" in said and "out of tiles" in said
        assert Path("m.onnx").read_text() == "earlier" and set(Path().iterdir()) == before


@pytest.mark.parametrize("stride, fused", [(1, True), (2, False)])
def test_a_pattern_of_onnx_ops_sees_the_folded_graph(stride, fused):
    save(nn.Sequential(nn.Conv2d(4, 4, 3, stride), nn.BatchNorm2d(4), nn.ReLU()).eval(), X)
    pattern = "{match: 'onnx::Relu(onnx::Conv(x, w, b))', node: com.acme::ConvRelu}"
    proto = convert("--plugin", write_plugin(f"patterns: [{pattern}]"))
    assert op_types(proto) == (["ConvRelu"] if fused else ["Conv", "Relu"])


def test_arithmetic_on_a_large_weight_is_done_while_writing():
    layer = nn.Linear(512, 4100)
    save(layer, torch.randn(2, 512))
    levels = "to(round(weight * 127 / amax(abs(weight), [1], True)), int8)"
    row = f"{{op: aten::linear, formula: 'com.acme::Linear(input, {levels})'}}"
    proto = convert("--plugin", write_plugin(f"ops: [{row}]"))
    (weight,) = proto.graph.initializer
    assert op_types(proto) == ["Linear"] and weight.data_type == TensorProto.INT8
    wanted = (layer.weight * 127 / layer.weight.abs().amax(1, True)).round().to(torch.int8)
    assert (numpy_helper.to_array(weight) == wanted.numpy()).all()


def test_a_pass_leaves_checks_and_sizes_alone():
    def model(x):
        return x.reshape(x.shape[0] * 2, -1).relu()[: x.shape[0] + 1] + x.shape[0]

    save(model, torch.randn(3, 4), dynamic=[[0]])
    row = "{op: onnx::Relu, formula: 'onnx::Max(X, 0)'}"
    proto = convert("--plugin", write_plugin(f"passes: [{{name: p, ops: [{row}]}}]"), "--pass", "p")
    assert "Relu" not in op_types(proto)
    assert_matches(model, torch.randn(5, 4))


@pytest.mark.parametrize("capture", ["export", "direct"])
def test_a_module_row_reads_an_attribute(capture):
    model = nn.Sequential(nn.LeakyReLU(0.25), nn.LeakyReLU(0.5)).eval()
    row = "{class: '*.LeakyReLU', node: com.acme::Leak, attributes: {slope: $negative_slope}}"
    program = api.export(model, (X,), plugins=[write_plugin(f"modules: [{row}]")], capture=capture)
    nodes = program.model_proto.graph.node
    assert [attributes(node) for node in nodes] == [{"slope": 0.25}, {"slope": 0.5}]
