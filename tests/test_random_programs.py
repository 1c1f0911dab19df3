"""Random programs of views and writes must match eager or be refused, and few may be refused.

OPWEAVE_PROGRAMS sets how many are drawn, and OPWEAVE_FIRST_PROGRAM the first seed.
"""

import collections
import os
import subprocess

import onnx
import pytest
import random_programs
import torch
from kit import Fn, assert_matches

COUNT = int(os.environ.get("OPWEAVE_PROGRAMS", "40"))
FIRST = int(os.environ.get("OPWEAVE_FIRST_PROGRAM", "0"))
# Static programs are captured several at a time. The guards of a dynamic one would bind the rest.
BATCH = 10


def clones(tensors):
    return tuple(tensor.clone() for tensor in tensors)


def is_faithful(exported, model, sample):
    """Whether PyTorch's own capture accepts this sample, and agrees with eager on it."""
    try:
        torch.testing.assert_close(exported.module()(*clones(sample)), model(*clones(sample)))
    except (AssertionError, RuntimeError, IndexError, NameError):  # 2.9's guards raise the last
        return False
    return True


def judge(programs, decomposed):
    model = Fn(lambda *xs: [program(x) for program, x in zip(programs, xs, strict=True)])
    samples = list(zip(*(program.inputs for program in programs), strict=True))
    shapes = (({0: torch.export.Dim.AUTO},) * len(programs),) if len(samples) > 1 else None
    try:
        exported = torch.export.export(model, clones(samples[0]), dynamic_shapes=shapes)
        exported = exported.run_decompositions() if decomposed else exported
        torch.export.save(exported, "m.pt2")
    except Exception as error:
        return "not captured", str(error)
    done = subprocess.run(
        ["opweave", "convert", "m.pt2", "-o", "m.onnx"], capture_output=True, text=True
    )
    if done.returncode:
        return "refused" if done.returncode == 1 else "wrong", done.stderr
    for sample in samples:
        try:
            onnx.checker.check_model("m.onnx", full_check=True)
            assert_matches(model, *sample)
        except Exception as error:
            if len(programs) > 1 or is_faithful(exported, model, sample):
                return "wrong", f"with {len(sample[0])} rows: {error}"
            if sample is samples[0]:
                return "not captured", "the captured program differs from eager"
    return "ok", ""


DECOMPOSED = pytest.param(
    True, marks=pytest.mark.not_on_old_torch("fails to decompose half of them")
)


@pytest.mark.parametrize("decomposed", [False, DECOMPOSED], ids=["as_captured", "decomposed"])
def test_random_programs(decomposed):
    # Decomposing takes several times as long as all the rest.
    count = COUNT // 4 if decomposed else COUNT
    counts = collections.Counter()
    seed = FIRST
    while counts.total() - counts["not captured"] < count:
        dynamic = seed // BATCH % 4 == 1
        batch = [random_programs.draw(seed + i, dynamic) for i in range(BATCH)]
        seed += BATCH
        if not dynamic and judge(batch, decomposed)[0] == "ok":
            counts["ok"] += BATCH
            continue
        for program in batch:
            outcome, detail = judge([program], decomposed)
            counts[outcome] += 1
            if outcome in ("wrong", "refused"):
                print(
                    f"seed {program.seed} is {outcome}:\n{program.source}\n{detail}\n", flush=True
                )
    print(dict(counts))
    assert counts["wrong"] == 0
    assert counts["refused"] <= max(count * 0.02, 1)
    assert counts["not captured"] <= count * 0.5
