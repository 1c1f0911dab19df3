"""Writes docs/operators.md from the verdicts of a whole run."""

import collections
import importlib.metadata
import textwrap
from pathlib import Path

from . import expected
from .judge import FAULTS

PAGE = Path(__file__).parents[2] / "docs/operators.md"
INTRODUCTION = """\
# Operator support

`opweave ops` lists the ATen overloads that have a translation. This page measures them on OpInfo,
PyTorch's own operator samples. `./dev opinfo --all` runs them and writes it; do not edit it.

Each sample is captured with `torch.export`, converted by the command, checked by ONNX's full
checker, and run on the CPU in ONNX Runtime, with its optimiser off and on. It must equal eager
PyTorch in dtypes, shapes and values (relative 1e-3, absolute 1e-4; both 2e-2 in float16). An entry
is one function at one dtype, and is ok if all of its samples are. Left out are samples that PyTorch
itself cannot run or export, complex and sparse inputs, and random or uninitialised results. In the
dynamic suite every input axis is `Dim.AUTO`, and the model also runs at a smaller and a larger size
where PyTorch accepts those, but for the four entries in `NOT_RESIZABLE` of
`tests/opinfo/capture.py`. A transposed convolution in float16 and `matrix_exp` in float32 are held
against eager's float64 result, because eager's own rounding is past the tolerance there.
[Runtimes](runtimes.md) has the results in other runtimes.

| Outcome | Meaning |
| --- | --- |
| refused | opweave gave an error that names the op |
| no-kernel | the model is valid, but ONNX Runtime cannot run it |
| differs | another answer that PyTorch allows: the values are the same, and the indices name \
them, or the vectors have other signs or another order, and decompose the same matrix |
| faults | a wrong or invalid model, or a crash |

`./dev opinfo NAME...` runs single entries, and `--help` lists the options. What is known not to
pass is in `tests/opinfo/expected_failures.tsv`. The tests fail when an entry stops or starts to
pass; `./dev opinfo --all --accept` then rewrites that file.
"""


def summary(results):
    names = ("torch", "onnx", "onnxruntime")
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in names)
    yield f"## Results\n\nWith {versions}.\n"
    yield "| Suite | Opset | Samples | Entries | ok | refused | no-kernel | differs | faults |"
    yield "| --- " * 9 + "|"
    for (suite, opset, count), verdicts in results.items():
        tally = collections.Counter(verdict.outcome for verdict in verdicts)
        cells = [suite, opset or "default", f"up to {count}", len(verdicts)]
        cells += [f"{tally['ok']} ({tally['ok'] / len(verdicts):.1%})"]
        cells += [tally["refused"], tally["no-kernel"], tally["differs"]]
        cells += [sum(tally[fault] for fault in FAULTS)]
        yield f"| {' | '.join(map(str, cells))} |"


def gaps(results):
    found = collections.defaultdict(list)
    for (suite, opset, _), verdicts in results.items():
        for verdict in verdicts:
            if opset is None and verdict.outcome not in ("ok", *FAULTS):
                found[verdict.entry.name, verdict.outcome, expected.reason(verdict)].append(suite)
    yield "\n## Gaps at the default opset\n\n| Entry | Suites | Outcome | Reason |"
    yield "| --- " * 4 + "|"
    for (name, outcome, reason), suites in sorted(found.items()):
        yield f"| `{name}` | {', '.join(suites)} | {outcome} | {reason} |"


def older_opsets(results):
    failing = {
        opset: {verdict.entry.name for verdict in verdicts if verdict.outcome != "ok"}
        for (suite, opset, _), verdicts in results.items()
        if suite == "float32"
    }
    yield "\n## Gaps at older opsets\n\nThe further float32 entries that each one loses."
    listed = failing[None]
    for opset in sorted((opset for opset in failing if opset and opset < 21), reverse=True):
        lost = ", ".join(f"`{name}`" for name in sorted(failing[opset] - listed)) or "none"
        yield "\n" + textwrap.fill(f"**Opset {opset}:** {lost}.", 100)
        listed = listed | failing[opset]


def write(results):
    """`results` maps (suite, opset, samples an entry) to verdicts."""
    lines = [INTRODUCTION, *summary(results), *gaps(results), *older_opsets(results)]
    PAGE.write_text("\n".join(lines) + "\n")
