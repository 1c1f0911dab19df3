"""`opweave plugin check`, the JSON Schema, and manifests as people save them."""

import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml
from acme_ops import SWISH, X, swish
from kit import convert, opweave, save, write_plugin

ROOT = Path(__file__).parents[2]
INSTALLED = Path(shutil.which("opweave")).parent.parent / "share/opweave/plugins"
SCHEMA = jsonschema.Draft202012Validator(
    json.loads((ROOT / "schemas/plugin.schema.json").read_text())
)
HEAD = {"format": 1, "name": "part", "version": "1"}

MALFORMED = [
    ("opz: []", "unknown key 'opz'; did you mean 'ops'?"),
    ("priority: high", "whole number"),
    ("library: ../up", "letters, digits"),
    ("ops: {op: aten::relu}", "expected a list"),
    ("ops: [{node: Relu}]", "'op' is missing"),
    ("ops: [{op: aten::relu}]", "exactly one of"),
    ("ops: [{op: aten::relu, node: Relu, formula: self}]", "exactly one of"),
    ("ops: [{op: aten::relu, formula: self, inputs: [self]}]", "only with 'node'"),
    ("ops: [{op: aten::relu, Node: Relu}]", "did you mean 'node'?"),
    ("ops: [{op: aten::relu, node: Relu, promote: up}]", "not one of: common, float"),
    (
        "ops: [{op: aten::relu, node: Relu, when: {self: {dtype: flaot32}}}]",
        "did you mean 'float32'?",
    ),
    ("ops: [{op: aten::relu, node: Relu, when: {self: {ranks: 1}}}]", "did you mean 'rank'?"),
    ("patterns: [{match: relu(x), node: Relu, class: a}]", "unknown key 'class'"),
    ("modules: [{node: Relu}]", "'class' is missing"),
    ("signatures: [swish]", "like 'acme::swish'"),
    ("target: {static_shapes: 1}", "true or false"),
    ("target: {opset: 99}", "from 7 to 28"),
    ("target: {allow: [Add], deny: [Neg]}", "not both"),
]
MEANINGLESS = [
    ("ops: [{op: aten::rleu, node: Relu}]", "did you mean 'aten::relu'?"),
    ("ops: [{op: aten::add, formula: self}]", "aten::add.Tensor"),
    ("ops: [{op: aten::relu, node: Rleu}]", "did you mean 'Relu'?"),
    ("ops: [{op: aten::relu, node: org.other::R}]", "'org.other' needs a version"),
    ("ops: [{op: aten::gelu, node: Gelu}]", "'approximate' of aten::gelu would be dropped"),
    ("ops: [{op: aten::relu, formula: tanh(slef)}]", "did you mean 'self'?"),
    ("ops: [{op: aten::relu, formula: sigmiod(self)}]", "did you mean 'aten::sigmoid'?"),
    ("ops: [{op: aten::relu, formula: 'sum(self, kepdim=True)'}]", "did you mean 'keepdim'?"),
    ("ops: [{op: aten::relu, formula: 'self +'}]", "expected a value at character 7"),
    ("ops: [{op: aten::relu, function: relu}]", "no 'library'"),
    ("ops: [{op: aten::relu, formula: '" + "-" * 300 + "self'}]", "limit of 200"),
    ("include: [gone.yaml]", "no file matches"),
    ("include: [../other.yaml]", "outside the plugin's folder"),
]


@pytest.mark.parametrize("body, cause", MALFORMED + MEANINGLESS, ids=lambda text: text[:40])
def test_the_loader_names_the_line_and_the_schema_agrees(body, cause):
    folder = write_plugin(body)
    said = opweave("plugin", "check", folder, status=2)
    assert "plugin.yaml:5: error" in said and cause in said
    is_well_formed = SCHEMA.is_valid(yaml.safe_load((folder / "plugin.yaml").read_text()))
    assert is_well_formed == ((body, cause) in MEANINGLESS)


def test_all_problems_are_found_in_one_run():
    said = opweave(
        "plugin",
        "check",
        write_plugin("opz: 1\nops:\n- {op: a}\n- {op: aten::relu, formula: y}"),
        status=2,
    )
    assert re.findall(r"plugin.yaml:(\d+)", said) == ["5", "7", "8"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("format: 2\nname: acme\nversion: 1\nnews: 1", "has format 2"),
        ("format: 1\nname: acme\nname: other\nversion: 1", "'name' stands twice"),
        ("", "'format' is missing"),
        ("```yaml\nformat: 1\n```\n", "code fence"),
        ("format: 1\ntarget:\n\topset: 17\n", "no tab"),
        ("format: 1\nname: acme\nversion:\nops: []\n", "plugin.yaml:3: error: a value is missing"),
        (
            "a: &a [x]\n"
            + "".join(
                f"{b}: &{b} [{f'*{a}, ' * 9}]\n"
                for a, b in zip("abcdefghi", "bcdefghij", strict=True)
            ),
            "limit of 16 MiB",
        ),
        ("ops: " + "[" * 10_000, "nest"),
    ],
    ids=lambda text: text[:20],
)
def test_files_that_are_no_manifest(text, cause):
    Path("plugin.yaml").write_text(text)
    assert cause in opweave("plugin", "check", ".", status=2)


@pytest.mark.parametrize("folder", sorted(INSTALLED.iterdir()), ids=lambda folder: folder.name)
def test_built_in_plugins_pass_both(folder):
    opweave("plugin", "check", folder)
    for path in folder.rglob("*.yaml"):
        SCHEMA.validate({**HEAD, **yaml.load(path.read_text(), yaml.CSafeLoader)})


def test_the_frozen_manifest_fits_the_schema():
    SCHEMA.validate(yaml.safe_load((ROOT / "tests/abi/format1/plugin.yaml").read_text()))


def manifests_in_docs():
    for page in sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")]):
        for number, block in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)):
            yield pytest.param(block, id=f"{page.name}-{number}")


@pytest.mark.parametrize("block", list(manifests_in_docs()))
def test_manifests_in_the_docs(block):
    if quoted := re.match(r"# (examples/.*)\n", block):
        assert block[quoted.end() :] in (ROOT / quoted[1]).read_text()
        return
    manifest = {**HEAD, "domains": {"com.acme": 1}, **yaml.safe_load(block)}
    SCHEMA.validate(manifest)
    Path("plugin.yaml").write_text(yaml.safe_dump(manifest))
    opweave("plugin", "check", ".")


def test_line_ends_marks_comments_and_anchors_change_nothing():
    save(swish, X)
    folder = write_plugin(SWISH + "ops: [{op: acme::swish, formula: 'x * sigmoid(x * beta)'}]")
    clean = convert("--plugin", folder)
    folder = write_plugin(
        SWISH + "\n# a comment\nops:\n"
        "  - &row {op: acme::swish, until: 8, formula: 'x * sigmoid(x * beta)'}\n"
        "  - {<<: *row, until: 26}  # another\n\n"
    )
    path = folder / "plugin.yaml"
    text = "---\n" + path.read_text()
    for encoding, newline in (("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")):
        path.write_text(text, encoding=encoding, newline=newline)
        assert convert("--plugin", folder) == clean
