"""The entries that are known not to pass at the default opset, each with its reason.

One that starts to pass fails the suite, as does one that stops. A fault is never expected.
"""

import re
from pathlib import Path

from .judge import FAULTS

FILE = Path(__file__).with_name("expected_failures.tsv")
HEADER = "suite\tentry\tsample\toutcome\treason"


def load():
    """Map (suite, entry) to the failing sample's index and its outcome."""
    rows = (line.split("\t") for line in FILE.read_text().splitlines()[1:])
    return {(suite, name): (int(index), outcome) for suite, name, index, outcome, _ in rows}


def reason(verdict):
    if verdict.outcome == "differs":
        return "PyTorch leaves the sign or the order of ties open"
    if verdict.outcome == "no-kernel":
        op = re.search(r"implementation for (\w+)", verdict.detail)
        return f"ONNX Runtime has no such {op[1] if op else 'kernel'}"
    # Without the source line and the file, which would put paths of this machine in the table.
    op = re.search(r"cannot translate (\S+)", verdict.detail)
    if op is None:
        return verdict.detail.rpartition(".pt2: ")[2].partition(" help: ")[0]
    declined = re.findall(r"declined: (.*?)(?= plugin '| help: | error: | /|$)", verdict.detail)
    reasons = [text for text in declined if not text.startswith("its 'when'")] or declined
    return f"{op[1]}: {reasons[-1][:150] if reasons else 'no translation'}"


def save(verdicts_by_suite):
    lines = [
        f"{suite}\t{v.entry.name}\t{v.sample['index']}\t{v.outcome}\t{reason(v)}"
        for suite, verdicts in verdicts_by_suite.items()
        for v in verdicts
        if v.outcome not in ("ok", *FAULTS)
    ]
    FILE.write_text("\n".join([HEADER, *lines]) + "\n")


def surprises(suite, verdicts, count):
    """What went otherwise than expected, in a run of `count` samples an entry."""
    known = load()
    for verdict in verdicts:
        index, outcome = known.get((suite, verdict.entry.name), (0, "ok"))
        if verdict.outcome == outcome or (index >= count and verdict.outcome not in FAULTS):
            continue
        passes = f"{verdict.entry.name} passes now; take it out of {FILE.name}"
        yield f"{suite}: {passes if verdict.outcome == 'ok' else verdict}"
