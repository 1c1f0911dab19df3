"""Score opweave on PyTorch's operator samples. An entry is ok when all of its samples are."""

import argparse
import collections
import shlex
import sys

from .judge import FAULTS, judge


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev opinfo", description=__doc__)
    parser.add_argument("names", nargs="*", help="OpInfo names or patterns, such as 'linalg.*'")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--dynamic", action="store_true", help="open axes, run at other sizes too")
    parser.add_argument("--opset", type=int)
    parser.add_argument("--samples", type=int, default=10, help="at most this many an entry")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for opweave convert")
    parser.add_argument("--cached", action="store_true", help="capture nothing, so skip torch")
    parser.add_argument("--verbose", "-v", action="store_true", help="list ok entries too")
    return parser.parse_args()


def main():
    options = parse_arguments()
    suite = options.dtype + "-dynamic" * options.dynamic
    if not options.cached:
        from .capture import capture

        capture(suite, options.names, options.samples)
    counts = collections.Counter()
    for verdict in judge(suite, options.names, options.opset, options.samples, options.flags):
        counts[verdict.outcome] += 1
        if options.verbose or verdict.outcome != "ok":
            print(verdict, flush=True)
    share = counts["ok"] / max(counts.total(), 1)
    print(f"{counts['ok']}/{counts.total()} ok ({share:.1%})", dict(counts))
    return any(counts[fault] for fault in FAULTS)


if __name__ == "__main__":
    sys.exit(main())
