"""The command's flags, its reports, and the form of what it writes."""

import dataclasses
import html.parser
import json
from pathlib import Path

import onnx
import pytest
import torch
from acme_ops import X, halve
from kit import Fn, assert_matches, convert, dims, op_types, opweave, refusal, run, save
from opweave import export
from torch import nn


@dataclasses.dataclass
class Scores:
    logits: torch.Tensor
    x: torch.Tensor


torch.export.register_dataclass(Scores, serialized_type_name="tests.Scores")


def names(values):
    return [value.name for value in values]


def test_help_version_and_bad_usage():
    assert "convert" in opweave("--help") and "--opset" in opweave("convert", "--help")
    assert opweave("--version").startswith("opweave 0.")
    assert "archive" in opweave("convert", status=2)
    assert "INPUT:AXIS=NAME" in opweave("convert", "m.pt2", "--name-axis", "batch", status=2)


def test_ops_and_plugins_are_listed():
    assert json.loads(opweave("ops", "aten::relu", "--json"))[0] == {
        "op": "aten::relu",
        "plugins": ["aten"],
    }
    assert "aten::conv2d" in opweave("ops", "CONV*") and "aten::relu" not in opweave("ops", "conv")
    assert "onnx_compat" in opweave("plugin", "list")


def test_the_output_is_named_after_the_archive_and_check_writes_none():
    save(torch.relu, X)
    assert "can be converted" in opweave("check", "m.pt2") and not Path("m.onnx").exists()
    assert opweave("convert", "m.pt2").startswith("wrote m.onnx: opset 21, 1 node,")


@pytest.mark.parametrize(
    "opset, ir_version", [(7, 4), (11, 6), (13, 7), (18, 8), (21, 10), (26, 13)]
)
def test_the_lowest_ir_version_that_fits(opset, ir_version):
    save(torch.relu, X)
    model = convert("--opset", opset)
    assert (model.ir_version, model.opset_import[0].version) == (ir_version, opset)


def test_the_summary_counts_checks_and_state():
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(4))

        def forward(self, x):
            return self.total.add_(x.sum(0)) * (2 if x.shape[0] > 16 else 3)

    save(Counter(), X, dynamic=[[0]])
    said = opweave("convert", "m.pt2", "--name-axis", "x:0=rows")
    assert "the model stops unless rows <= 16" in said and "'total' is state" in said
    assert "; 1 assumption; 1 state tensor (see the warnings)" in said


def test_numbers_are_decimal():
    save(torch.relu, X, dynamic=[[0]])
    model = convert("--opset", "017", "--name-axis", "00:00=n", "--fix-axis", "n=010")
    assert (model.opset_import[0].version, dims(model.graph.input[0])) == (17, [10, 4])
    for number in ("0x11", "17.0", "", str(2**32 + 17)):
        assert "--opset" in refusal("--opset", number, status=2)


def test_local_functions_have_distinct_names():
    first, second = type("Block", (Fn,), {}), type("Block_1", (Fn,), {})
    for kinds in ((first, first, second), (second, first, first)):
        net = nn.Sequential(
            *(kind(f) for kind, f in zip(kinds, (torch.sin, torch.cos, torch.exp), strict=True))
        )
        export(net.eval(), (X,), "m.onnx", export_modules_as_functions={first, second})
        assert len(set(names(onnx.load("m.onnx").functions))) == 3
        assert_matches(net, X)


def test_outputs_take_the_names_of_keys_and_fields():
    class Net(nn.Module):
        def forward(self, x):
            return Scores(x + 1, x)

    save(Net(), X)
    model = convert()
    assert (names(model.graph.input), names(model.graph.output)) == (["x"], ["logits", "x.1"])
    model = convert("--input-names", "image", "--output-names", "a, b")
    assert (names(model.graph.input), names(model.graph.output)) == (["image"], ["a", "b"])


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--input-names", "a,b"], "2 input names"),
        (["--input-names", "a", "--output-names", "a"], "both an input and an output"),
        (["--name-axis", "y:0=n"], "no input 'y'"),
        (["--name-axis", "0:2=n"], "no axis 2"),
        (["--opset", "29"], "from 7 to 28"),
        (["--plugin", "quantised"], "did you mean 'quantized'"),
        (["--report", "r.txt"], ".sarif"),
    ],
)
def test_flags_that_do_not_fit_the_model(flags, cause):
    save(torch.relu, X)
    assert cause in refusal(*flags, status=2)


def test_outputs_that_are_inputs_constants_numbers_or_repeats():
    def model(x):
        y = x + 1
        return x, y, y, torch.ones(2), x.shape[0], 2.5, None

    save(model, X, dynamic=[[0]])
    assert len(set(names(convert().graph.output))) == 6
    assert_matches(model, torch.randn(5, 4))


def test_every_value_is_typed_and_weights_keep_their_names():
    net = nn.Sequential(
        nn.Linear(4, 6), nn.LayerNorm(6), Fn(lambda x: torch.cat([x, x]).flatten(0, 1))
    )
    save(net, torch.randn(2, 3, 4), dynamic=[[0]])
    graph = convert("--name-axis", "0:0=batch").graph
    assert set(net.state_dict()) <= set(names(graph.initializer))
    assert {name for node in graph.node for name in node.output} == set(
        names([*graph.value_info, *graph.output])
    )
    assert dims(graph.output[0]) == ["6*batch", 6]


def test_an_input_whose_size_is_only_an_expression():
    def model(x):
        return x.new_ones(x.shape[0] // 2) + x[::2, 0]

    shapes = (({0: 2 * torch.export.Dim("half", min=2)},),)
    torch.export.save(
        torch.export.export(Fn(model), (torch.randn(6, 4),), dynamic_shapes=shapes), "m.pt2"
    )
    convert()
    assert_matches(model, torch.randn(10, 4))


def test_an_int_as_an_input():
    shapes = ((None, torch.export.Dim.DYNAMIC),)
    torch.export.save(
        torch.export.export(Fn(lambda x, n: x.repeat(n, 1)), (X, 2), dynamic_shapes=shapes), "m.pt2"
    )
    convert()
    torch.testing.assert_close(run(X, 5), [X.repeat(5, 1)])


class Odd(nn.Module):
    def __init__(self):
        super().__init__()
        self.parts = nn.ModuleDict({"<img src=x>&": Fn(halve), "fine": nn.ReLU()})

    def forward(self, x):
        return self.parts["fine"](self.parts["<img src=x>&"](x))


def test_sarif_and_json_reports():
    save(Odd(), X)
    refusal("--report", "r.SARIF")
    sarif = json.loads(Path("r.SARIF").read_text())
    (result,) = sarif["runs"][0]["results"]
    assert (sarif["version"], result["level"], result["ruleId"]) == (
        "2.1.0",
        "error",
        "unsupported-op",
    )
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith("kit.py")
    assert op_types(convert("--fallback", "aten", "--report", "r.json")) == ["ATen", "Relu"]
    ops = json.loads(Path("r.json").read_text())["ops"]
    assert [(op["op"], op["outcome"]) for op in ops] == [
        ("acme::halve", "fell back"),
        ("aten::relu", "translated"),
    ]


def test_sarif_has_what_code_scanning_requires():
    for model in (torch.relu, lambda x: x):
        save(model, X, dynamic=[[0]])
        refusal("--target", "rknn", "--report", "r.sarif")
        (found,) = json.loads(Path("r.sarif").read_text())["runs"]
        assert found["results"]
        for result in found["results"]:
            (location,) = result["locations"]
            assert location["physicalLocation"]["artifactLocation"]["uri"].endswith(("py", "pt2"))
        for rule in found["tool"]["driver"]["rules"]:
            assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))


@pytest.mark.parametrize("name", ["a,b", "a;b", "a,b,c;d"])
def test_a_module_name_with_separators_is_reported_whole(name):
    net = nn.Sequential()
    net.add_module(name, nn.Sequential(nn.ReLU()))
    save(net, X)
    convert("--report", "r.json")
    assert json.loads(Path("r.json").read_text())["ops"][0]["module"] == name + ".0"


def test_names_stay_text_in_the_page():
    save(Odd(), X)
    refusal("--report", "r.html")
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(
        (tag, dict(attributes).get("class"))
    )
    parser.handle_data = texts.append
    parser.feed(Path("r.html").read_text())
    assert "parts.<img src=x>&" in texts and not [
        tag for tag, _ in tags if tag in ("img", "script")
    ]
    assert [kind for tag, kind in tags if tag == "details"] == ["failed", "failed", "translated"]
