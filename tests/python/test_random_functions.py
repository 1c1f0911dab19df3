"""Random Python functions must match eager on every path, and few may need a check.

OPWEAVE_FUNCTIONS sets how many are drawn, and OPWEAVE_FIRST_FUNCTION the first seed.
"""

import collections
import os
import runpy
import warnings
from pathlib import Path

import onnx
import opweave
import random_functions
import torch
from kit import DYNAMIC, Fn, open_sessions, run_in

COUNT = int(os.environ.get("OPWEAVE_FUNCTIONS", "40"))
FIRST = int(os.environ.get("OPWEAVE_FIRST_FUNCTION", "0"))


def judge(seed):
    path = Path(f"function_{seed}.py").resolve()
    path.write_text(random_functions.source(seed))
    function, samples = runpy.run_path(str(path))["function"], random_functions.samples(seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            shapes = (({0: DYNAMIC}, None),)
            opweave.export(
                Fn(function).eval(), samples[0], "m.onnx", dynamic_shapes=shapes, capture="direct"
            )
        except opweave.Error as error:
            return "refused", str(error)
    said = [str(each.message) for each in caught if each.category is opweave.ExportWarning]
    onnx.checker.check_model("m.onnx", full_check=True)
    sessions = open_sessions()
    for index, sample in enumerate(samples):
        try:
            expected = function(*sample)
        except (IndexError, RuntimeError):
            continue
        for label, session in sessions.items():
            try:
                got = run_in(session, *sample)
            except Exception as error:
                if said and index:
                    continue
                return "wrong", f"{label}, sample {index}: {error}"
            if not all(map(torch.equal, got, expected)):
                return "wrong", f"{label}, sample {index}: {got} is not {expected}"
    return ("checked", said[0]) if said else ("ok", "")


def test_random_functions():
    outcomes = collections.defaultdict(list)
    for seed in range(FIRST, FIRST + COUNT):
        outcome, detail = judge(seed)
        outcomes[outcome].append(seed)
        if detail:
            print(f"seed {seed} is {outcome}: {detail}", flush=True)
    print({outcome: len(seeds) for outcome, seeds in outcomes.items()})
    assert outcomes["wrong"] == []
    assert len(outcomes["ok"]) >= 0.95 * COUNT
