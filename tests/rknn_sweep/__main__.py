"""Export small models with opweave and with torch.onnx.export(dynamo=False), and compile and
simulate each in RKNN-Toolkit2. Fails if one of opweave's is wrong, or passes only from PyTorch."""

import argparse
import collections
import contextlib
import hashlib
import io
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import opweave
import torch
from torch.utils import _pytree as pytree

from rknn_sweep.models import MODELS

# The simulator computes in float16. This is a share of the largest value of a result.
TOLERANCE = 2e-2


def export_with_opweave(model, args, file):
    opweave.export(model, args, file, target="rknn", external_data=False)


def export_with_torch(model, args, file):
    torch.onnx.export(model, args, file, dynamo=False, opset_version=19)


EXPORTERS = {"opweave": export_with_opweave, "torch": export_with_torch}


class Simulator:
    """Keeps each run in a folder of the toolkit's environment, so that none is made twice."""

    def __init__(self, environment):
        self.runs = environment / "runs"
        self.process = subprocess.Popen(
            [environment / "bin/python", "-I", Path(__file__).with_name("simulator.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, model, inputs):
        # Source lines in the metadata would make each edit of this package a new model.
        for node in model.graph.node:
            node.ClearField("metadata_props")
            node.ClearField("doc_string")
        content = model.SerializeToString()
        key = hashlib.sha256(b"".join([content, *(each.tobytes() for each in inputs)]))
        folder = self.runs / key.hexdigest()[:16]
        if not (folder / "done").exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "model.onnx").write_bytes(content)
            np.savez(folder / "inputs.npz", *inputs)
            print(folder, file=self.process.stdin, flush=True)
            if not self.process.stdout.readline():
                sys.exit("the toolkit does not start")
            (folder / "done").touch()
        return folder


def last_error(text):
    lines = re.sub(r"\x1b\[[0-9;]*m", "", text).strip().splitlines() or [""]
    return next((line for line in reversed(lines) if re.search("[eE]rror", line)), lines[-1])[:160]


@contextlib.contextmanager
def silence():
    """PyTorch prints its whole graph, from C++, when it refuses a model."""
    saved = os.dup(1)
    with open(os.devnull, "wb") as nowhere, warnings.catch_warnings(action="ignore"):
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(saved, 1)
            os.close(saved)


def judge(export, model, args, simulator):
    """The outcome, and what there is to say of it."""
    with torch.no_grad():
        expected = [each.double().numpy() for each in pytree.tree_leaves(model(*args))]
    file = io.BytesIO()
    try:
        with silence():
            export(model, args, file)
    except Exception as error:
        return "refused", last_error(str(error))
    folder = simulator.run(onnx.load_from_string(file.getvalue()), [x.numpy() for x in args])
    if not (folder / "outputs.npz").exists():
        return "fails", f"{last_error((folder / 'log.txt').read_text())} ({folder})"
    results = list(np.load(folder / "outputs.npz").values())
    if [each.size for each in results] != [each.size for each in expected]:
        return "wrong", f"its results have other sizes ({folder})"
    for got, wanted in zip(results, expected, strict=True):
        error = np.abs(got.ravel() - wanted.ravel()).max() / np.abs(wanted).max()
        if not error <= TOLERANCE:
            return "wrong", f"an error of {error:.2g} ({folder})"
    return "ok", ""


def main():
    parser = argparse.ArgumentParser("./dev rknn", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all models")
    names = parser.parse_args().names or list(MODELS)
    if unknown := sorted(set(names) - MODELS.keys()):
        parser.error(f"there is no model {', '.join(unknown)}; see tests/rknn_sweep/models.py")
    simulator = Simulator(Path(os.environ["RKNN_ENVIRONMENT"]))
    counts = {exporter: collections.Counter() for exporter in EXPORTERS}
    faults = []
    for name in names:
        torch.manual_seed(0)
        model, *args = MODELS[name]()
        outcomes = {}
        for exporter, export in EXPORTERS.items():
            outcomes[exporter], detail = judge(export, model.eval(), tuple(args), simulator)
            counts[exporter][outcomes[exporter]] += 1
            if detail:
                print(f"{name:26} {exporter:8} {outcomes[exporter]:8} {detail}", flush=True)
        if outcomes["opweave"] == "wrong" or outcomes["opweave"] != outcomes["torch"] == "ok":
            faults.append(name)
    for exporter, count in counts.items():
        print(
            f"{exporter}: of {len(names)},", ", ".join(f"{n} {k}" for k, n in count.most_common())
        )
    return f"faults: {' '.join(faults)}" if faults else 0


sys.exit(main())
