"""Set the default opset to the newest that is 18 months old and at which no kernel is lost."""

import argparse
import datetime
import re
from pathlib import Path

from runtime_kernels import OPSETS, runnable_dtypes, schemas

DEFAULTS = Path(__file__).parents[1] / "opsets/defaults.yaml"
MONTHS_TO_WAIT = 18
# When PyPI got the first release of onnx with each opset, by onnx.helper.VERSION_TABLE.
RELEASED = {
    20: (2023, 10),
    21: (2024, 3),
    22: (2024, 10),
    23: (2025, 5),
    24: (2025, 8),
    25: (2025, 12),
    26: (2026, 3),
    27: (2026, 6),
}


def lost_kernels(opset: int) -> list[str]:
    """The ops of this opset that ONNX Runtime runs in fewer dtypes than at an older one."""
    older = [schemas(version) for version in range(min(RELEASED), opset)]
    return sorted(
        op
        for op, schema in schemas(opset).items()
        if any(
            op in known and runnable_dtypes(known[op]) - runnable_dtypes(schema) for known in older
        )
    )


def default_opset(today: datetime.date) -> int:
    return max(
        opset
        for opset, (year, month) in RELEASED.items()
        if (today.year - year) * 12 + today.month - month >= MONTHS_TO_WAIT
        and opset in OPSETS
        and not lost_kernels(opset)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--date", type=datetime.date.fromisoformat, default=datetime.date.today())
    opset = default_opset(parser.parse_args().date)
    DEFAULTS.write_text(re.sub(r"(?m)^opset: \d+$", f"opset: {opset}", DEFAULTS.read_text()))
    print(f"The default opset is {opset}.")
    if opset + 1 in OPSETS and (lost := lost_kernels(opset + 1)):
        print(f"Opset {opset + 1} would lose kernels of {', '.join(lost)}.")


if __name__ == "__main__":
    main()
