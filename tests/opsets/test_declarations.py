"""Holds the data in opsets/ and in the default target against ONNX and ONNX Runtime."""

import collections
import datetime
import itertools
from pathlib import Path

import onnx
import pytest
import yaml

ROOT = Path(__file__).parents[2]
DECLARED = range(8, min(27, onnx.defs.onnx_opset_version()) + 1)
# These steps changed a meaning, or what a value may be, but not the signature.
SILENT_CHANGES = {
    8: "Max Min Sum Mean",
    11: "ArgMax ArgMin Compress Concat Flatten Gather Hardmax If LogSoftmax OneHot ReduceMax "
    "ReduceMean ReduceSum Slice Softmax Split Squeeze Unsqueeze",
    13: "DequantizeLinear QuantizeLinear",
    16: "RoiAlign",
    18: "ScatterElements ScatterND",
    19: "Pad Resize",
    21: "GroupNormalization",
    22: "AveragePool MaxPool",
}
# The attribute that only the older version has, whose default is what the newer one does.
RETIRED = {("BatchNormalization", 9): {"spatial"}}


def rows_of(opset):
    for row in yaml.safe_load((ROOT / f"opsets/onnx/opset_{opset:02}.yaml").read_text())["ops"]:
        for op in row["op"] if isinstance(row["op"], list) else [row["op"]]:
            yield op.removeprefix("onnx::"), row


def steps_to(opset):
    history = collections.defaultdict(list)
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: s.since_version):
        if not schema.domain:
            history[schema.name].append(schema)
    pairs = (pair for versions in history.values() for pair in itertools.pairwise(versions))
    return {new.name: (old, new) for old, new in pairs if new.since_version == opset}


@pytest.mark.parametrize("opset", DECLARED)
def test_a_compatible_version_only_adds(opset):
    steps = steps_to(opset)
    for op, row in rows_of(opset):
        assert row.get("compatible", row.get("until", 0) + 1) == opset, op
        if "compatible" not in row:
            continue
        old, new = steps[op]
        assert op not in SILENT_CHANGES.get(opset, "").split()
        assert not new.deprecated, op
        assert len(old.inputs) <= len(new.inputs), op
        for before, after in zip(old.inputs, new.inputs, strict=False):
            assert before.name in after.name, op
        for name in old.attributes.keys() - RETIRED.get((op, opset), set()):
            before, after = old.attributes[name], new.attributes[name]
            assert (before.type, before.default_value) == (after.type, after.default_value), op


@pytest.mark.parametrize("opset", DECLARED)
def test_every_changed_op_is_accounted_for(opset):
    text = (ROOT / f"opsets/onnx/opset_{opset:02}.yaml").read_text()
    words = set("".join(c if c.isalnum() else " " for c in text).split())
    assert steps_to(opset).keys() <= words


def avoided(table):
    return {
        (op, tensor, dtype, opset)
        for entry in yaml.safe_load(table)["target"]["avoid"]
        for op in entry["op"]
        for tensor, condition in entry["when"].items()
        for dtype in condition["dtype"]
        for opset in range(entry.get("since", 7), entry.get("until", 26) + 1)
    }


def test_the_table_of_missing_kernels_is_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from generate_missing_kernels import TABLE, table

    written, current = TABLE.read_text(), table()
    # The first line names the release. Another one may have more kernels, but must lack no others.
    if written.splitlines()[0] == current.splitlines()[0]:
        assert written == current
    assert not avoided(current) - avoided(written)


def test_the_default_opset_waits_for_age_and_for_kernels(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from move_default_opset import default_opset, lost_kernels

    assert default_opset(datetime.date(2025, 8, 31)) == 20
    assert default_opset(datetime.date(2025, 9, 1)) == 21
    assert "RoiAlign" in lost_kernels(22)
    assert default_opset(datetime.date(2030, 1, 1)) == 21
