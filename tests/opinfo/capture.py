"""Exports OpInfo samples into the cache, with their inputs and eager results.

Left out are samples that eager PyTorch or torch.export rejects, complex and sparse inputs, and
random or uninitialised results.
"""

import collections
import copy
import gc
import importlib.util
import itertools
import random
import sys
import types
import unittest

import torch
import torch._dynamo  # imported once here, not in every child
from torch.utils import _pytree as pytree

from . import cache
from .isolate import isolated_map

UNINITIALISED = ("empty", "new_empty", "resize")
NOT_RESIZABLE = (
    # Cropped or repeated, their inputs are invalid, and the result is unspecified.
    "linalg.cholesky_ex",
    "linalg.ldl_solve",
    "nn.functional.embedding_bag",
    # With a larger kernel, eager's own rounding error takes up nine tenths of the tolerance.
    "nn.functional.conv_transpose3d",
)
# Eager's own rounding takes these further from the truth than the tolerance: after each window, and
# after each squaring. They are held against its result in float64.
ROUNDED_TOO_OFTEN = {"float16": ("nn.functional.conv_transpose",), "float32": ("matrix_exp",)}


def op_infos():
    if "expecttest" not in sys.modules and importlib.util.find_spec("expecttest") is None:
        # torch imports it for a base class only.
        sys.modules["expecttest"] = types.ModuleType("expecttest")
        sys.modules["expecttest"].TestCase = unittest.TestCase
    from torch.testing._internal.common_methods_invocations import op_db

    return [info for info in op_db if not info.name.startswith(UNINITIALISED)]


class Call(torch.nn.Module):
    """An op applied to a sample whose tensors are the model's inputs."""

    def __init__(self, op, sample):
        super().__init__()
        leaves, layout = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        slots = [None if torch.is_tensor(leaf) else [leaf] for leaf in leaves]

        def apply(tensors):
            supply = iter(tensors)
            filled = [slot[0] if slot else next(supply) for slot in slots]
            first, args, kwargs = pytree.tree_unflatten(filled, layout)
            return op(first, *args, **kwargs)

        self.apply_op = apply

    def forward(self, *tensors):
        return tuple(pytree.tree_leaves(self.apply_op(tensors)))


def to_arrays(values):
    def convert(value):
        if not torch.is_tensor(value):
            return value
        value = value.detach().resolve_conj().resolve_neg()
        return (torch.view_as_real(value) if value.is_complex() else value).contiguous().numpy()

    return [convert(value) for value in values if value is not None]


def describe(sample, tensor_text):
    def show(leaf):
        return tensor_text(leaf) if torch.is_tensor(leaf) else leaf

    return repr(pytree.tree_map(show, (sample.input, sample.args, sample.kwargs)))


def varied(samples):
    """Shuffle, then take turns among the kinds of call, so that a few samples cover many."""
    random.Random(0).shuffle(samples)
    kinds = collections.defaultdict(list)
    for sample in samples:
        kinds[describe(sample, lambda t: (t.ndim, t.numel() == 0, t.dtype))].append(sample)
    turns = itertools.zip_longest(*kinds.values())
    return [sample for turn in turns for sample in turn if sample is not None]


def tensors_of(sample):
    leaves = pytree.tree_leaves((sample.input, sample.args, sample.kwargs))
    return [leaf for leaf in leaves if torch.is_tensor(leaf)]


def checked_run(call, replay, args, suite):
    """Inputs and eager results, provided that the exported program gives the same."""
    expected = to_arrays(call(*copy.deepcopy(args)))
    random_state = torch.get_rng_state()
    cache.assert_same(to_arrays(replay(*copy.deepcopy(args))), expected, suite)
    assert random_state.equal(torch.get_rng_state())
    return to_arrays(args), expected


def is_symbolic(size):
    return isinstance(size, torch.SymInt) and not size.node.expr.is_number


def resized(tensor, sizes, example=None):
    """Crop or repeat, which keeps values in their domain; repeated floats are scaled apart."""
    for axis, old in enumerate(tensor.shape):
        if old in sizes and (example is None or is_symbolic(example.shape[axis])):
            tensor = tensor.index_select(axis, torch.arange(sizes[old]) % old)
            if tensor.is_floating_point():
                added = tensor.movedim(axis, 0)[old:]
                added *= torch.empty_like(added).uniform_(0.5, 1)
    return tensor


def runs_at_other_sizes(call, program, replay, args, suite):
    """At most one smaller and one larger run, of all sizes at once or else of one."""
    examples = [node.meta["val"] for node in program.graph.find_nodes(op="placeholder")]
    examples = examples[len(examples) - len(args) :]
    sizes = sorted({size for tensor in args for size in tensor.shape if size > 1})
    for step in (-1, 3):
        changes = [(size, size + step) for size in sizes if size + step > 1]
        for change in (changes, *([one] for one in changes)):
            other = [resized(x, dict(change), like) for x, like in zip(args, examples, strict=True)]
            if all(new.shape == old.shape for new, old in zip(other, args, strict=True)):
                continue
            try:
                yield checked_run(call, replay, other, suite)
                break
            except Exception:
                continue


def plain_arguments(program):
    """The ints and bools that the first ATen op is given, by name and with defaults filled in."""
    for node in program.graph.nodes:
        if isinstance(node.target, torch._ops.OpOverload):
            formals = node.target._schema.arguments
            given = {formal.name: formal.default_value for formal in formals}
            given |= {formal.name: value for formal, value in zip(formals, node.args, strict=False)}
            return {k: v for k, v in (given | node.kwargs).items() if isinstance(v, int)}
    return {}


def arguments_of(sample):
    tensors = tensors_of(sample)
    assert not any(t.is_complex() or t.layout != torch.strided for t in tensors)
    return tuple(t.detach().clone(memory_format=torch.contiguous_format) for t in tensors)


def capture_sample(info, sample, entry, suite):
    args = arguments_of(sample)
    call, dynamic = Call(info.op, sample), suite.endswith("-dynamic")
    axes = tuple(dict.fromkeys(range(t.ndim), torch.export.Dim.AUTO) for t in args)
    shapes = (axes,) if dynamic else None
    program = torch.export.export(call, copy.deepcopy(args), dynamic_shapes=shapes)
    replay = program.module()
    runs = [checked_run(call, replay, args, suite)]
    if info.name.startswith(ROUNDED_TOO_OFTEN.get(suite, ())):
        exact = call(*(arg.double() for arg in args))
        runs = [(to_arrays(args), to_arrays([result.to(args[0].dtype) for result in exact]))]
    if dynamic and info.name not in NOT_RESIZABLE:
        runs += runs_at_other_sizes(call, program, replay, args, suite)
    sizes = [result.size for result in runs[0][1] if hasattr(result, "size")]
    assert sizes
    torch.export.save(program, entry.program(entry.tried))
    entry.save_runs(entry.tried, runs)
    targets = (node.target for node in program.graph.nodes if node.op == "call_function")
    names = (getattr(target, "_name", None) or target.__name__ for target in targets)
    return {
        "index": entry.tried,
        "ops": list(dict.fromkeys(name for name in names if name != "getitem")),
        "has_elements": any(sizes),
        "call": describe(sample, lambda t: f"{t.dtype}{list(t.shape)}".removeprefix("torch.")),
        "arguments": plain_arguments(program),
    }


def capture_entry(info, entry, suite, dtype, count):
    torch.manual_seed(0)
    samples = varied(list(info.sample_inputs("cpu", dtype)))
    if suite.endswith("-dynamic"):
        samples = [s for s in samples if any(t.numel() > 1 for t in tensors_of(s))]
    entry.folder.mkdir(parents=True, exist_ok=True)
    for sample in samples[entry.tried : count]:
        try:  # noqa: SIM105
            entry.samples.append(capture_sample(info, sample, entry, suite))
        except Exception:
            pass  # PyTorch's own failure, which says nothing about opweave
        entry.tried += 1
    entry.exhausted = entry.tried == len(samples)
    entry.save()
    return True


def capture(suite, patterns, count, shard=slice(None)):
    """Bring the selected entries up to `count` samples each; those already cached are kept."""
    torch.set_num_threads(1)
    dtype = getattr(torch, suite.removesuffix("-dynamic"))
    work = []
    for info in op_infos()[shard]:
        if cache.is_selected(info.full_name, patterns) and dtype in info.supported_dtypes("cpu"):
            entry = cache.Entry.load(cache.folder_of(suite) / info.full_name)
            if entry.tried < count and not entry.exhausted:
                work.append((info, entry, suite, dtype, count))
    gc.freeze()  # or each collection walks all of torch
    for job, done in zip(work, isolated_map(lambda j: capture_entry(*j), work, 300), strict=True):
        if not done:
            print(f"{job[0].full_name}: PyTorch failed while it was captured", file=sys.stderr)
