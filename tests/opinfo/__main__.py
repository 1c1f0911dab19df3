"""Score opweave on PyTorch's operator samples. An entry is ok when all of its samples are."""

import argparse
import collections
import concurrent.futures
import importlib.util
import shlex
import sys

from . import cache, expected, support_table
from .judge import FAULTS, judge
from .runtimes import RUNTIMES

# Each is a suite, an opset and the number of samples an entry.
WHOLE_RUN = [
    ("float32", None, 10),
    ("float32-dynamic", None, 2),
    *((dtype, None, 4) for dtype in ("int64", "bool", "float16")),
    ("float64", None, 2),
    *(("float32", opset, 2) for opset in (26, 13, 11, 9, 7)),
]
QUICK_SAMPLES, QUICK_SHARD = 3, slice(None, None, 6)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev opinfo", description=__doc__)
    parser.add_argument("names", nargs="*", help="OpInfo names or patterns, such as 'linalg.*'")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--dynamic", action="store_true", help="open axes, run at other sizes too")
    parser.add_argument("--direct", action="store_true", help="from modules; checks strides too")
    parser.add_argument("--opset", type=int)
    parser.add_argument("--runtime", choices=RUNTIMES, default="onnxruntime", help="the judge")
    parser.add_argument("--samples", type=int, default=10, help="at most this many an entry")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for opweave convert")
    parser.add_argument("--cached", action="store_true", help="capture nothing, so skip torch")
    parser.add_argument("--verbose", "-v", action="store_true", help="list ok entries too")
    parser.add_argument("--quick", action="store_true", help="the part that the tests run")
    parser.add_argument("--all", action="store_true", help="every suite; write docs/operators.md")
    parser.add_argument("--accept", action="store_true", help="with --all: expect these results")
    return parser.parse_args()


def fill_cache(suite, count, options):
    if not options.cached:
        from .capture import capture

        capture(suite, options.names, count)


def score(suite, opset, count, options):
    is_brief = options.all or options.quick
    verdicts = []
    for verdict in judge(suite, options.names, opset, count, options.flags, options.runtime):
        verdicts.append(verdict)
        if options.verbose or (verdict.outcome in FAULTS if is_brief else verdict.outcome != "ok"):
            print(verdict, flush=True)
    counts = collections.Counter(verdict.outcome for verdict in verdicts)
    share = f"{counts['ok']}/{len(verdicts)} ok ({counts['ok'] / max(len(verdicts), 1):.1%})"
    print(f"{suite}, opset {opset or 'default'}: {share}", dict(counts), flush=True)
    return verdicts


def has_faults(verdicts):
    return any(verdict.outcome in FAULTS for verdict in verdicts)


def run_whole(options):
    for suite, _, count in WHOLE_RUN:
        fill_cache(suite, count, options)
    with concurrent.futures.ProcessPoolExecutor() as pool:
        scoring = {run: pool.submit(score, *run, options) for run in WHOLE_RUN}
    results = {run: future.result() for run, future in scoring.items()}
    support_table.write(results)
    tracked = {(suite, count): v for (suite, opset, count), v in results.items() if opset is None}
    if options.accept:
        expected.save({suite: verdicts for (suite, _), verdicts in tracked.items()})
    news = [line for (suite, n), v in tracked.items() for line in expected.surprises(suite, v, n)]
    print(*news, sep="\n")
    return bool(news) or any(map(has_faults, results.values()))


def run_quick(options):
    from .capture import op_infos

    options.names = [info.full_name for info in op_infos()[QUICK_SHARD]]
    fill_cache("float32", QUICK_SAMPLES, options)
    verdicts = score("float32", None, QUICK_SAMPLES, options)
    news = list(expected.surprises("float32", verdicts, QUICK_SAMPLES))
    print(*news, sep="\n")
    return bool(news) or not verdicts


def main():
    options = parse_arguments()
    if options.all and (options.names or options.flags):
        sys.exit("--all takes no names and no flags")
    if (options.all or options.quick) and options.runtime != "onnxruntime":
        sys.exit("--all and --quick expect the results of ONNX Runtime; leave out --runtime")
    if options.runtime == "openvino" and importlib.util.find_spec("openvino") is None:
        sys.exit("OpenVINO is not installed; run ./dev exec pip install openvino")
    if options.all or options.quick:
        return run_whole(options) if options.all else run_quick(options)
    suite = options.dtype + "-dynamic" * options.dynamic
    if options.direct:
        from . import direct

        return direct.score(suite, options.names, options.opset, options.samples)
    fill_cache(suite, options.samples, options)
    verdicts = score(suite, options.opset, options.samples, options)
    if not verdicts:
        sys.exit(f"no usable samples of those names in {cache.folder_of(suite)}")
    return has_faults(verdicts)


if __name__ == "__main__":
    sys.exit(main())
