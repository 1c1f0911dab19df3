"""Scores the direct capture on OpInfo samples, with the sizes and strides that it tells forward."""

import collections
import copy
import gc
import os
import tempfile
import warnings

import opweave
import torch
from kit import all_nodes
from opweave._direct.evaluation import Evaluation
from opweave._direct.tape import Type, values_in

from . import cache, capture, open_answers
from .isolate import isolated_map
from .judge import FAULTS, WORST_FIRST, compare, load_checked, one_line
from .runtimes import LACKS_KERNEL, RUNTIMES

# Cropped, the tensors of these no longer hold what their indices name.
NOT_RESIZABLE = (
    *capture.NOT_RESIZABLE,
    "linalg.lu_solve",
    "_segment_reduce",
    "lu_solve",
    "nn.functional.ctc_loss",
    "take_along_dim",
)
SOLVING = "linalg.lstsq", "linalg.pinv", "linalg.solve"
DRAWING = "Random", "Bernoulli", "Multinomial"
# What a runtime says where a check or a static axis turns the inputs down.
STOPS = "check that", "invalid dimensions"


def eager_run(call, args):
    state = torch.get_rng_state()
    expected = capture.to_arrays(call(*copy.deepcopy(args)))
    assert state.equal(torch.get_rng_state())
    return args, expected


def other_runs(call, args):
    """At most one run with all sizes smaller, one with them larger, and one with a first of 1."""
    sizes = sorted({size for tensor in args for size in tensor.shape if size > 1})
    steps = [[(size, size + step) for size in sizes if size + step > 1] for step in (-1, 3)]
    for changes in (*steps, [(size, 1) for size in sizes[:1]]):
        for change in (changes, *([one] for one in changes)) if changes else ():
            try:
                yield eager_run(call, [capture.resized(x, dict(change)) for x in args])
                break
            except Exception:
                continue


def is_well_conditioned(call, args):
    """Repeated rows can bring a matrix so near to singular that eager's own rounding decides."""
    got, exact = (
        call(*args)[0],
        call(*(x.double() if x.is_floating_point() else x for x in args))[0],
    )
    return torch.allclose(got.double(), exact, rtol=2.5e-4, atol=2.5e-5)


def misstated_layouts(run, args):
    """Each result on the tape whose sizes or strides are not those of eager PyTorch."""
    symbols = {axis.symbol.name: args[leaf].shape[dim] for (leaf, dim), axis in run.axes.items()}

    def evaluated(sizes):
        return [x if isinstance(x, int) else eval(run.typist.format(x), {}, symbols) for x in sizes]

    given = {value: args[leaf] for leaf, value in run.inputs.items()}
    main = run.recorder.main
    evaluation = Evaluation(main, run.recorder.leaves | given, only_constants=False)
    for step in main.steps:
        evaluation.run(step)
        for value in values_in(step.results):
            if type(value.type) is not Type:
                continue
            real, layout = evaluation.read(value), value.type.layout
            try:
                sizes, strides = evaluated(value.type.sizes), layout and evaluated(layout.strides)
            except NameError:  # a size that only the run tells
                continue
            steps = zip(sizes, strides or real.stride(), real.stride(), strict=False)
            is_misplaced = real.numel() and any(size > 1 and a != b for size, a, b in steps)
            if sizes != list(real.shape) or is_misplaced:
                yield f"{step.op} gives {list(real.shape)}, {real.stride()}, not {sizes}, {strides}"


def plain_arguments(run):
    """The ints and bools that the first ATen op is given, by name and with defaults filled in."""
    step = next(each for each in run.recorder.main.steps if "sym_size" not in str(each.op))
    formals = step.op._schema.arguments
    given = {formal.name: formal.default_value for formal in formals}
    return given | dict(zip(given, step.args, strict=False)) | step.kwargs


def judge_sample(entry, call, runs, path, opset):
    example = runs[0][0]
    axes = tuple(dict.fromkeys(range(x.ndim), torch.export.Dim.AUTO) for x in example)
    shapes = (axes,) if entry.folder.parent.name.endswith("-dynamic") else None
    try:
        program = opweave.export(
            call, tuple(example), path, dynamic_shapes=shapes, opset_version=opset, capture="direct"
        )
    except opweave.Error as error:
        yield "refused", error
        return
    run = program._captured._run
    proto = load_checked(path, opset)
    if any(node.op_type.startswith(DRAWING) for node in all_nodes(proto.graph)):
        return
    sessions = list(RUNTIMES["onnxruntime"](path, [value.name for value in proto.graph.input]))
    for args, expected in runs:
        arrays, at = capture.to_arrays(args), f"at {[list(x.shape) for x in args]}"
        try:
            results = [session(arrays) for _, session in sessions]
        except Exception as error:
            if args is example or not any(x in str(error) for x in STOPS):
                raise RuntimeError(f"{at}: {error}") from error
            continue
        is_open = entry.name in open_answers.CHECKS
        sample = {"arguments": plain_arguments(run) if is_open else {}}
        for got in results:
            outcome, mismatch = compare(entry, sample, arrays, got, expected)
            yield outcome, f"{at}: {mismatch}"
        yield from (("wrong", f"{at}: {each}") for each in misstated_layouts(run, args))


def judge_entry(info, suite, opset, count):
    torch.manual_seed(0)
    warnings.simplefilter("ignore")
    entry, outcomes = cache.Entry(cache.folder_of(suite) / info.full_name), []
    dtype = getattr(torch, suite.removesuffix("-dynamic"))
    for sample in capture.varied(list(info.sample_inputs("cpu", dtype)))[:count]:
        call = capture.Call(info.op, sample).eval()
        try:
            runs = [eager_run(call, capture.arguments_of(sample))]
        except Exception:
            continue
        if suite.endswith("-dynamic") and info.name not in NOT_RESIZABLE:
            others = other_runs(call, runs[0][0])
            solves = info.name.startswith(SOLVING)
            runs += [run for run in others if not solves or is_well_conditioned(call, run[0])]
        with tempfile.TemporaryDirectory() as folder:
            try:
                found = list(judge_sample(entry, call, runs, os.path.join(folder, "m.onnx"), opset))
            except Exception as error:
                text = f"{type(error).__name__}: {error}"
                found = [("no-kernel" if LACKS_KERNEL.search(text) else "invalid", text)]
        outcomes += [(outcome, one_line(detail)[:600]) for outcome, detail in found]
    return min(outcomes, key=lambda each: WORST_FIRST.index(each[0]), default=("skipped", ""))


def score(suite, patterns, opset, count):
    """Prints what is not ok, and tells whether there is a fault."""
    torch.set_num_threads(1)
    dtype = getattr(torch, suite.removesuffix("-dynamic"))
    infos = [
        info
        for info in capture.op_infos()
        if cache.is_selected(info.full_name, patterns) and dtype in info.supported_dtypes("cpu")
    ]
    opweave.export(torch.nn.ReLU().eval(), torch.ones(1))  # imports once, not in every child
    gc.freeze()
    counts = collections.Counter()
    results = isolated_map(lambda info: judge_entry(info, suite, opset, count), infos, 300)
    for info, result in zip(infos, results, strict=True):
        outcome, detail = result or ("crashed", "died or hung")
        counts[outcome] += outcome != "skipped"
        if outcome not in ("ok", "skipped"):
            print(info.full_name, outcome, detail, sep="\t", flush=True)
    print(f"{suite}, captured directly: {counts['ok']}/{counts.total()} ok", dict(+counts))
    return any(counts[each] for each in FAULTS)
