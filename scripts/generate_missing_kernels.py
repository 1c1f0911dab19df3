"""Write the default target's table of the kernels that the installed ONNX Runtime lacks."""

import collections
import itertools
import textwrap
from collections.abc import Iterator
from pathlib import Path

import onnxruntime
from runtime_kernels import DTYPES, OPSETS, accepted_dtypes, data_position, runnable_dtypes, schemas

TABLE = Path(__file__).parents[1] / "plugins/targets/default/missing_kernels.yaml"


def gaps(op: str) -> Iterator[tuple[str, int, int]]:
    """Each dtype with a range of opsets in which ONNX takes it somewhere, but no kernel does."""
    known = {opset: schemas(opset)[op] for opset in OPSETS if op in schemas(opset)}
    runnable = {opset: runnable_dtypes(schema) for opset, schema in known.items()}
    for dtype in DTYPES.values():
        served = {opset for opset in known if dtype in runnable[opset]}
        for is_served, group in itertools.groupby(OPSETS, served.__contains__):
            run = list(group)
            if not is_served and any(dtype in accepted_dtypes(known[v]) for v in run if v in known):
                yield dtype, run[0], run[-1]


def table() -> str:
    ops_by_gap = collections.defaultdict(list)
    for op in sorted({op for opset in OPSETS for op in schemas(opset)}):
        has_inputs = op not in schemas(OPSETS[-1]) or schemas(OPSETS[-1])[op].inputs
        tensor = f"input{data_position(op)}" if has_inputs else "output0"
        for dtype, first, last in gaps(op) if op != "Constant" else ():
            ops_by_gap[first, last, tensor, dtype].append(op)
    dtypes_by_entry = collections.defaultdict(list)
    for (first, last, tensor, dtype), ops in sorted(ops_by_gap.items()):
        dtypes_by_entry[first, last, tensor, ", ".join(ops)].append(dtype)
    version = ".".join(onnxruntime.__version__.split(".")[:2])
    lines = [
        f"# What ONNX allows, but the CPU provider of ONNX Runtime {version} has no kernel for.",
        "# Written by scripts/generate_missing_kernels.py; do not edit.",
        "target:",
        "  avoid:",
    ]
    for (first, last, tensor, names), dtypes in dtypes_by_entry.items():
        lines += textwrap.wrap(f"    - op: [{names}]", 100, subsequent_indent=" " * 11)
        lines.append(f"      when: {{{tensor}: {{dtype: [{', '.join(dtypes)}]}}}}")
        lines += [f"      since: {first}"] if first > OPSETS[0] else []
        lines += [f"      until: {last}"] if last < OPSETS[-1] else []
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TABLE.write_text(table())
