"""Random programs of views and writes, through capture="direct".

OPWEAVE_PROGRAMS sets how many are drawn, and OPWEAVE_FIRST_PROGRAM the first seed.
"""

import collections
import os
import warnings

import opweave
import random_programs
from kit import Fn, assert_matches, open_sessions

COUNT = int(os.environ.get("OPWEAVE_PROGRAMS", "40"))
FIRST = int(os.environ.get("OPWEAVE_FIRST_PROGRAM", "0"))


def judge(program):
    samples = program.inputs
    shapes = (({0: "rows"},),) if len(samples) > 1 else None
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            opweave.export(
                Fn(program).eval(), samples[0], "m.onnx", dynamic_shapes=shapes, capture="direct"
            )
        except opweave.Error as error:
            return "refused", str(error)
    is_narrowed = any("stops" in str(x.message) or "fixed at" in str(x.message) for x in caught)
    sessions = open_sessions()
    for sample in samples:
        try:
            assert_matches(program, sample, sessions=sessions)
        except Exception as error:
            stops = "check that" in str(error) or "invalid dimensions" in str(error)
            if not (is_narrowed and stops and sample is not samples[0]):
                return "wrong", f"with {len(sample)} rows: {error}"
    return "ok", ""


def test_random_programs():
    counts = collections.Counter()
    for seed in range(FIRST, FIRST + COUNT):
        program = random_programs.draw(seed, dynamic=seed % 2 == 1)
        outcome, detail = judge(program)
        counts[outcome] += 1
        if outcome != "ok":
            print(f"seed {seed} is {outcome}:\n{program.source}\n{detail}\n")
    print(dict(counts))
    assert counts["wrong"] == 0
    assert counts["refused"] <= COUNT * 0.1
