"""Converts cached samples and compares a runtime's results with eager's. Imports no torch."""

import dataclasses
import functools
import os
import subprocess
import tempfile

import onnx

from . import cache, open_answers
from .isolate import isolated_map
from .runtimes import LACKS_KERNEL, RUNTIMES

WORST_FIRST = ["crashed", "wrong", "invalid", "differs", "no-kernel", "refused", "ok"]
FAULTS = WORST_FIRST[:3]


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


def load_checked(path, opset):
    onnx.checker.check_model(path, full_check=True)
    proto = onnx.load(path)
    written = [entry.version for entry in proto.opset_import if not entry.domain]
    assert opset is None or written in ([], [opset]), f"opset {written}, asked for {opset}"
    assert not any(domains(proto.graph)), "ops outside the ONNX standard"
    return proto


def compare(entry, sample, args, got, expected):
    """The outcome of one run, and what did not match."""
    assert_same = functools.partial(cache.assert_same, suite=entry.folder.parent.name)
    try:
        assert_same(got, expected)
        return "ok", ""
    except AssertionError as error:
        mismatch = error
    if entry.name in open_answers.CHECKS:
        try:
            given = args[0], sample["arguments"]
            open_answers.assert_allowed(entry.name, got, expected, *given, assert_same)
            return "differs", mismatch
        except AssertionError as error:
            mismatch = f"{error} {mismatch}"
    return "wrong", mismatch


def judge_sample(entry, sample, path, opset, flags, runtime):
    command = ["opweave", "convert", entry.program(sample["index"]), "-o", path, *flags]
    command += ["--opset", str(opset)] if opset else []
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    if done.returncode:
        return "crashed" if done.returncode < 0 else "refused", one_line(done.stderr)
    runs = entry.runs(sample["index"])
    try:
        proto = load_checked(path, opset)
        sessions = RUNTIMES[runtime](path, [value.name for value in proto.graph.input])
        results = [
            (label, args, run(args), wanted) for label, run in sessions for args, wanted in runs
        ]
    except Exception as error:
        text = f"{type(error).__name__}: {error}"
        return "no-kernel" if LACKS_KERNEL.search(text) else "invalid", one_line(text)
    outcomes = [("ok", f"{len(proto.graph.node)} nodes")]
    for label, args, got, expected in results:
        outcome, mismatch = compare(entry, sample, args, got, expected)
        outcomes.append((outcome, one_line(f"{label}, at {[a.shape for a in args]}: {mismatch}")))
    return min(outcomes, key=lambda each: WORST_FIRST.index(each[0]))


def judge(suite, patterns=(), opset=None, count=10, flags=(), runtime="onnxruntime"):
    """Yield a verdict for each selected entry that has a sample with a non-empty result."""
    chosen = []
    for entry in cache.entries(suite, patterns):
        samples = [sample for sample in entry.samples if sample["index"] < count]
        if any(sample["has_elements"] for sample in samples):
            chosen.append((entry, samples))
    jobs = [(entry, sample) for entry, samples in chosen for sample in samples]
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        settings = path, opset, flags, runtime
        results = isolated_map(lambda job: judge_sample(*job, *settings), jobs, 120)
        for entry, samples in chosen:
            verdicts = [
                Verdict(entry, *(next(results) or ("crashed", "died or hung")), sample)
                for sample in samples
            ]
            yield min(verdicts, key=lambda verdict: WORST_FIRST.index(verdict.outcome))
