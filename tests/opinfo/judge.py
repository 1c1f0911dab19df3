"""Converts cached samples and compares ONNX Runtime's results with eager's. Imports no torch."""

import dataclasses
import os
import subprocess
import tempfile

import onnx
import onnxruntime

from . import cache
from .isolate import isolated_map

WORST_FIRST = ["crashed", "wrong", "invalid", "differs", "no-kernel", "refused", "ok"]
FAULTS = WORST_FIRST[:3]
# PyTorch leaves signs, order or ties open in these, so another answer is neither ok nor a fault.
NOT_UNIQUE = ["svd", "linalg.svd", "linalg.eig", "linalg.eigvals", "linalg.eigh"]
NOT_UNIQUE += ["topk", "kthvalue", "median", "nanmedian", "mode"]


@dataclasses.dataclass
class Verdict:
    """The worst outcome among an entry's samples, and the first sample that had it."""

    entry: cache.Entry
    outcome: str
    detail: str
    sample: dict

    def __str__(self):
        if self.outcome == "ok":
            return f"{self.entry.name}\tok\t{self.detail}"
        program = self.entry.program(self.sample["index"])
        facts = [" ".join(self.sample["ops"]), self.sample["call"][:300], self.detail[:700]]
        return "\t".join([self.entry.name, self.outcome, str(program), *facts])


def one_line(text):
    return " ".join(str(text).split())[:2000]


def domains(graph):
    for node in graph.node:
        yield node.domain
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from domains(attribute.g)


def open_checked(path, opset):
    onnx.checker.check_model(path, full_check=True)
    proto = onnx.load(path)
    written = [entry.version for entry in proto.opset_import if not entry.domain]
    assert opset is None or written in ([], [opset]), f"opset {written}, asked for {opset}"
    assert not any(domains(proto.graph)), "ops outside the ONNX standard"
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return proto, onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def judge_sample(entry, index, path, opset, flags):
    command = ["opweave", "convert", entry.program(index), "-o", path, *flags]
    command += ["--opset", str(opset)] if opset else []
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    if done.returncode:
        return "crashed" if done.returncode < 0 else "refused", one_line(done.stderr)
    runs = entry.runs(index)
    try:
        proto, session = open_checked(path, opset)
        names = [value.name for value in session.get_inputs()]
        results = [session.run(None, dict(zip(names, args, strict=True))) for args, _ in runs]
    except Exception as error:
        return "no-kernel" if "NOT_IMPLEMENTED" in str(error) else "invalid", one_line(error)
    for got, (args, expected) in zip(results, runs, strict=True):
        try:
            cache.assert_same(got, expected, entry.folder.parent.name)
        except AssertionError as error:
            outcome = "differs" if cache.is_selected(entry.name, NOT_UNIQUE) else "wrong"
            return outcome, one_line(f"at {[arg.shape for arg in args]}: {error}")
    return "ok", f"{len(proto.graph.node)} nodes"


def judge(suite, patterns=(), opset=None, count=10, flags=()):
    """Yield a verdict for each selected entry that has a sample with a non-empty result."""
    onnxruntime.set_default_logger_severity(4)
    chosen = []
    for entry in cache.entries(suite, patterns):
        samples = [sample for sample in entry.samples if sample["index"] < count]
        if any(sample["has_elements"] for sample in samples):
            chosen.append((entry, samples))
    jobs = [(entry, sample["index"]) for entry, samples in chosen for sample in samples]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        results = isolated_map(lambda job: judge_sample(*job, path, opset, flags), jobs, 120)
        for entry, samples in chosen:
            verdicts = [
                Verdict(entry, *(next(results) or ("crashed", "died or hung")), sample)
                for sample in samples
            ]
            yield min(verdicts, key=lambda verdict: WORST_FIRST.index(verdict.outcome))
