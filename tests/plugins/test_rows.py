"""Which row wins, and when a plugin takes effect."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from acme_ops import SWISH, X, bump, halve, swish
from kit import (
    assert_matches,
    attributes,
    capture,
    convert,
    dims,
    op_types,
    opweave,
    refusal,
    save,
    write_plugin,
)
from torch.nn import functional as F

FORMULA = SWISH + 'ops: [{op: acme::swish, formula: "x * sigmoid(x * beta)"}]'
RELU = "ops: [{op: aten::relu, node: com.acme::Relu6, inputs: [self]}]"


def found():
    return {"OPWEAVE_PLUGIN_PATH": str(Path("plugins").resolve())}


def test_a_node_row_fills_in_defaults_and_keeps_the_recorded_type():
    save(lambda x: swish(swish(x), 2), X)
    row = "{op: acme::swish, node: com.acme::Swish, inputs: [x], attributes: {beta: $beta}}"
    model = convert("--plugin", write_plugin(f"{SWISH}ops: [{row}]"))
    assert [attributes(node) for node in model.graph.node] == [{"beta": 1.5}, {"beta": 2.0}]
    assert {o.domain: o.version for o in model.opset_import}["com.acme"] == 3
    assert dims(model.graph.output[0]) == [3, 4]


@pytest.mark.parametrize("opset", [7, 13, 26])
def test_a_found_plugin_serves_its_own_ops_at_every_opset(opset):
    save(swish, X)
    write_plugin(FORMULA)
    convert("--opset", opset, **found())
    assert_matches(swish, X)


def test_the_working_folder_is_not_searched():
    save(swish, X)
    Path("plugin.yaml").write_text((write_plugin(FORMULA) / "plugin.yaml").read_text())
    assert "acme::swish" in refusal(OPWEAVE_PLUGIN_PATH=":")


@pytest.mark.parametrize("claim", ["", 'signatures: ["aten::relu(Tensor self) -> Tensor"]\n'])
def test_being_found_overrides_nothing(claim):
    save(torch.relu, X)
    write_plugin(claim + RELU)
    assert op_types(convert(**found())) == ["Relu"]
    assert op_types(convert("--plugin", "acme", **found())) == ["Relu6"]


def test_when_guards_a_row_and_explain_says_so():
    save(lambda x: F.gelu(F.gelu(x, approximate="tanh")), X)
    row = "{op: aten::gelu, when: {approximate: tanh}, node: com.acme::FastGelu, inputs: [self]}"
    folder = write_plugin(f"ops: [{row}]")
    assert op_types(convert("--plugin", folder)) == ["FastGelu", "Gelu"]
    said = opweave("explain", "m.pt2", "--plugin", folder)
    assert "'acme' (plugin.yaml:5) won" in said and "excludes approximate = 'none'" in said


@pytest.mark.parametrize(
    "when, taken",
    [
        ("{self: {dtype: floating, rank: {min: 2}}}", True),
        ("{self: {dtype: [float16, integer]}}", False),
        ("{self: {rank: 3}}", False),
        ("{dim: {in: [0, -1]}}", True),
        ("{dim: {not: -1}}", False),
        ("{dim: {constant: true}, self: {constant: false}}", True),
    ],
)
def test_conditions(when, taken):
    save(lambda x: x.cumsum(-1), X)
    folder = write_plugin(
        f"ops: [{{op: aten::cumsum, when: {when}, formula: 'com.acme::Scan(self)'}}]"
    )
    assert ("Scan" in op_types(convert("--plugin", folder))) == taken


def test_the_newest_since_wins_and_until_ends_a_row():
    save(torch.relu, X)
    folder = write_plugin("""
        ops:
          - {op: aten::relu, until: 12, node: com.acme::Old}
          - {op: aten::relu, since: 15, node: com.acme::Middle}
          - {op: aten::relu, since: 18, node: com.acme::New}
    """)
    chosen = [op_types(convert("--plugin", folder, "--opset", opset)) for opset in (12, 13, 17, 21)]
    assert chosen == [["Old"], ["Relu"], ["Middle"], ["New"]]


def test_an_override_calls_the_op_that_it_overrides():
    save(torch.relu, X)
    row = "{op: aten::relu, formula: 'squeeze(relu(unsqueeze(self, 0)), 0) * 2'}"
    convert("--plugin", write_plugin(f"ops: [{row}]"))
    assert_matches(lambda x: x.relu() * 2, X)


def test_an_override_reaches_in_place_forms_and_other_translations():
    save(lambda x: swish((x + 1).relu_()), X)
    rows = "[{op: aten::relu, node: com.acme::R}, {op: acme::swish, formula: 'relu(x) * x'}]"
    assert op_types(convert("--plugin", write_plugin(f"{SWISH}ops: {rows}"))) == [
        "Add",
        "R",
        "R",
        "Mul",
    ]


def test_an_override_of_an_onnx_op():
    save(torch.neg, X)
    assert op_types(
        convert("--plugin", write_plugin("ops: [{op: onnx::Neg, formula: 'X * -1'}]"))
    ) == ["Mul"]
    assert_matches(torch.neg, X)


def test_priority_decides_and_a_tie_is_an_error():
    save(torch.relu, X)
    north, south = write_plugin(RELU, "north"), write_plugin(RELU.replace("Relu6", "S"), "south")
    said = refusal("--plugin", north, "--plugin", south, status=2)
    assert "'north'" in said and "'south'" in said
    write_plugin("priority: 11\n" + RELU.replace("Relu6", "S"), "south")
    for first, second in ((north, south), (south, north)):
        assert op_types(convert("--plugin", first, "--plugin", second)) == ["S"]


def test_a_plugin_that_matches_nothing_is_a_warning():
    save(torch.sin, X)
    assert "'acme' was asked for, but matched nothing" in refusal(
        "--plugin", write_plugin(RELU), status=0
    )


@pytest.mark.parametrize("formula", ["t(x)", "x > 0", "sum(x)", "(x, x)", "zeros([3, 4])"])
def test_a_result_that_differs_from_the_record_is_caught(formula):
    save(swish, X, dynamic=[[0]])
    said = refusal(
        "--plugin", write_plugin(f'{SWISH}ops: [{{op: acme::swish, formula: "{formula}"}}]')
    )
    assert "acme::swish" in said and "but must" in said


def test_a_declined_row_leaves_nothing_behind():
    save(torch.relu, X)
    plain = convert("--no-optimize").SerializeToString()
    folder = write_plugin(
        "ops: [{op: aten::relu, formula: 't(exp(self) + com.acme::A(self) * 7)'}]"
    )
    assert convert("--plugin", folder, "--no-optimize").SerializeToString() == plain


@pytest.mark.parametrize("decomposed", [False, True])
def test_an_op_that_writes_through_a_view(decomposed):
    def model(x):
        y = x.clone()
        bump(y[1:], 2.0)
        bump(y[:, 2])
        bump(y)
        return y

    program = capture(model, X)
    torch.export.save(program.run_decompositions() if decomposed else program, "m.pt2")
    assert "acme::bump" in refusal("--fallback", "aten")
    signature = 'signatures: ["acme::bump(Tensor(a0!) x, float step=1.) -> ()"]\n'
    convert("--plugin", write_plugin(signature + "ops: [{op: acme::bump, formula: 'x + step'}]"))
    assert_matches(model, X)


def test_a_broken_plugin_that_is_merely_found_is_a_warning():
    save(torch.relu, X)
    write_plugin("ops: [{op: aten::relu")
    assert "warning: plugin 'acme' is faulty" in refusal(status=0, **found())
    assert "faulty" in opweave("plugin", "list", **found())
    assert "plugin.yaml:" in refusal("--plugin", "acme", status=2, **found())


def test_the_core_alone_translates_nothing():
    prefix = Path(shutil.which("opweave")).parent.parent
    shutil.copytree(prefix / "bin", "bare/bin")
    shutil.copytree(
        prefix / "share",
        "bare/share",
        ignore=lambda folder, names: ["aten"] * folder.endswith("plugins"),
    )
    save(lambda x: (x.relu() + 1).view(x.shape[0] * 2, 2), X, dynamic=[[0]])
    done = subprocess.run(["bare/bin/opweave", "check", "m.pt2", "--report", "r.json"])
    assert done.returncode == 1
    assert {op["outcome"] for op in json.loads(Path("r.json").read_text())["ops"]} == {"failed"}


def test_every_failure_is_reported_once_with_its_line():
    class Net(torch.nn.Module):
        def forward(self, x):
            for _ in range(3):
                x = halve(x)
            return swish(x)

    save(Net(), X)
    Path("m.onnx").write_text("earlier")
    said = refusal()
    line = Net.forward.__code__.co_firstlineno
    assert f"acme::halve to opset 21 (test_rows.py:{line + 2}" in said
    assert f"acme::swish to opset 21 (test_rows.py:{line + 3}" in said
    assert "x = float32[3, 4]" in said and "and 2 more like it" in said
    assert Path("m.onnx").read_text() == "earlier"


def test_a_refusal_names_the_lowest_opset_that_works():
    save(swish, X)
    folder = write_plugin(FORMULA.replace("formula", "since: 23, formula"))
    assert "--opset 23" in refusal("--plugin", folder)
