"""capture="direct" gives eager's results at every size, or stops, or refuses."""

import collections
import concurrent.futures
import contextlib
import copy
import dataclasses
import functools
import math
import subprocess
import sys
import threading
import traceback
import warnings

import numpy as np
import onnx
import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, assert_matches, dims, module, op_types, open_session, run, write_plugin
from opweave import builder
from torch import nn, randn
from torch._higher_order_ops import associative_scan, scan, while_loop
from torch._higher_order_ops import map as map_rows
from torch.nn import functional as F
from torch.nn.attention.flex_attention import flex_attention


def export(model, *args, axes=(0,), **options):
    """The same axes of each input are dynamic. A warning is an error, unless one is expected."""
    shapes = tuple(dict.fromkeys(axes, DYNAMIC) for _ in args)
    if not isinstance(model, nn.Module):
        model, shapes = Fn(model), (shapes,)
    options.setdefault("dynamic_shapes", shapes if axes else None)
    return opweave.export(model.eval(), args, "m.onnx", capture="direct", **options)


def check(model, *samples, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error", opweave.ExportWarning)
        program = export(model, samples[0], **options)
    onnx.checker.check_model("m.onnx", full_check=True)
    for sample in samples:
        assert_matches(model, sample)
    return program


def refusal(model, *args, kind=opweave.CaptureError, **options):
    with pytest.raises(kind) as caught:
        export(model, *args, **options)
    return str(caught.value)


def written(x):
    y = x.clone()
    y[1:, :2] = x[:-1, 2:]
    y[-1] = 3
    y[y < 0] = 0.5
    y[..., [0, 3]] += x[None, :, :2].sum(0)
    y[:, 1].mul_(2)
    y.view(-1).add_(1)
    y.reshape(-1).neg_()
    return y


def asserts(x):
    assert x.shape[0] < 100
    if x.isnan().any() or x.shape != (x + x.sum(0)).shape:
        raise ValueError(f"no good: {x.shape}")
    torch._check(x.shape[0] <= 50)
    return x.relu()


def same_either_way(x, mask=True):
    is_causal = x.shape[0] > 1 and mask is None
    return x * 2 if is_causal else x


def asks_for_contiguity(x):
    x, y = x.sort().values, x.roll(1, 0)
    if not y.is_contiguous():
        raise ValueError
    if not x.is_contiguous():
        x = x.contiguous()
    return x + (y if y.is_contiguous() else y.contiguous())


SYMBOLIC = {
    "asks_for_contiguity": asks_for_contiguity,
    "whole_windows": lambda x: (F.avg_pool1d(x.t(), x.shape[0]), F.max_pool2d(x[None], x.shape)),
    "counts": lambda x: (
        torch.linspace(0, len(x), len(x), device="cpu"),
        F.one_hot(x.argmax(0), len(x)),
    ),
    "attention_scale": lambda x: F.scaled_dot_product_attention(x, x, x, scale=len(x) ** -0.5),
    "arithmetic": lambda x: x * (x.shape[0] // 2 - x.size(0) % 3) / x.numel() ** 0.5,
    "len": lambda x: x.sum(0) / len(x),
    "int": lambda x: x[: int(x.shape[0] * 0.6)],
    "float": lambda x: x / float(x.shape[0]) + float(x.sum()),
    "extremes": lambda x: x[: min(x.shape[0], 3)] * max(2, len(x), 1),
    "math": lambda x: x * math.sqrt(x.shape[0]) + math.ceil(x.shape[0] / 2) + math.log(len(x)),
    "comprehension": lambda x: torch.stack([x.sum() * int(size / 2) for size in x.shape]),
    "isinstance": lambda x: x + isinstance(x.shape[0], int) + isinstance(len(x) / 2, float),
    "item": lambda x: x.new_ones((x > 0).sum().item()) * x.max().item(),
    "tensor_of_sizes": lambda x: (torch.tensor(x.shape), x.new_tensor([[len(x), 0.5]])),
    "tensor_as_index": lambda x: (x[x[:, 0].argmax()], x[: (x[:, 0] > 0).sum()]),
    "tolist": lambda x: x * sum(x[0].tolist()),
    "numpy_on_the_way": lambda x: x * sum(x[0].cpu().numpy().tolist()) + x.sum().numpy().item(),
    "constants": lambda x: torch.cat([x * n for n in torch.arange(3).add_(1).tolist()]),
    "numbers_out": lambda x: (x.shape[0] * 2, x.shape[0] > 2, 3),
    "literal": lambda x: x + torch.tensor([1.0, 2, 3, 4]).mul_(x[0]),
    "strides": lambda x: x.t() * x.t().stride(1) + x.is_contiguous(),
    "strides_of_padding": lambda x: x * F.pad(x.sort().values, (1, 0)).stride(0),
    "copy_after_a_write": lambda x: (x + 1).add_(1).t().contiguous(),
    "pieces": lambda x: [*x.chunk(2, 1), *x.unbind(1), *x.split(3, -1)],
    "written": written,
    "asserts": asserts,
    "same_either_way": same_either_way,
    "cond": lambda x: torch.cond(x.shape[0] > 2, torch.sin, lambda v: v[:1] * 2, (x,)),
    "cond_on_data": lambda x: torch.cond(x.sum() > 0, lambda: x + 1, lambda: x * len(x), ()),
    "while_loop": lambda x: while_loop(lambda v: v.abs().max() > 0.1, lambda v: (v / 2,), (x,)),
    "map": lambda x: map_rows(lambda row: row.softmax(0), x),
    "vmap": lambda x: torch.vmap(lambda row: row[1:].dot(row[:-1]))(x),
    "vmap_of_any_layout": lambda x: torch.vmap(torch.outer)(x.sort().values, x.roll(1, 0)),
    "no_row": lambda x: torch.ops.aten.tanh_backward(x, x.tanh()),
}


@pytest.mark.parametrize("name", SYMBOLIC)
def test_an_example_of_one_row_fixes_nothing(name):
    export(SYMBOLIC[name], randn(1, 4))
    assert not onnx.load("m.onnx").metadata_props
    for rows in 1, 2, 5:
        assert_matches(EAGER.get(name, SYMBOLIC[name]), randn(rows, 4))


def halved(x):
    while x.abs().max() > 0.1:
        x = x / 2
    return x


# Eager PyTorch would compile these.
EAGER = {
    "cond_on_data": lambda x: x + 1 if x.sum() > 0 else x * len(x),
    "cond": lambda x: x.sin() if len(x) > 2 else x[:1] * 2,
    "while_loop": halved,
    "map": lambda x: x.softmax(1),
}


def test_an_empty_example_fixes_nothing():
    check(lambda x: torch.cat([x, x.new_ones(1, 3)]).cumsum(0), randn(0, 3), randn(4, 3))


def test_an_assertion_costs_no_node():
    export(asserts, randn(3, 4))
    assert op_types(onnx.load("m.onnx")) == ["Relu"]


def caught_assertion(x):
    try:
        assert x.shape[0] > 2
    except AssertionError:
        return -x
    return x


def copied_by_reshape(x):
    y = x + 0
    y.t().reshape(-1).add_(1)
    return y


# Each has another path for the other input.
FORKED = {
    "equal": (lambda x: x + torch.equal(x, x.abs()), -torch.ones(3, 4)),
    "squeeze": (lambda x: x.sum(1).squeeze(), torch.ones(1, 4)),
    "cov": (lambda x: x.cov(), torch.ones(1, 4)),
    "split": (lambda x: x.split(2)[-1], torch.ones(5, 4)),
    "caught_assertion": (caught_assertion, torch.ones(2, 4)),
}


@pytest.mark.parametrize("name", FORKED)
def test_what_pytorch_decides_holds_on_every_path(name):
    function, other = FORKED[name]
    check(function, torch.ones(3, 4), other)


# Each holds for three rows of ones, and not for the other input.
ASSUMED = {
    "text": (lambda x: x * {"n3": 5}.get(f"n{x[:, 0].sum().long()}", 7), torch.ones(4, 4)),
    "leaves_python": (lambda x: x * len(bin(int(x.sum()))), torch.ones(3, 4) * 9),
    "float_argument": (
        lambda x: F.layer_norm(x.cumsum(1), [4], eps=x.max().item()),
        torch.ones(3, 4) * 9,
    ),
    "numpy": (lambda x: x * int(np.sum(x[0].long().numpy())), torch.ones(3, 4) * 9),
    "copied_by_reshape": (copied_by_reshape, torch.ones(1, 4)),
}


@pytest.mark.parametrize("name", ASSUMED)
def test_what_python_decides_is_checked(name):
    function, other = ASSUMED[name]
    with pytest.warns(opweave.ExportWarning, match=r"(?s)stops unless.*test_direct.py:\d+"):
        export(function, torch.ones(3, 4))
    assert_matches(function, torch.ones(3, 4))
    with pytest.raises(Exception, match="check that"):
        run(other)


def test_scan():
    def step(total, row):
        return total + row, total * 2

    with warnings.catch_warnings(action="ignore"):
        export(lambda x: scan(step, torch.zeros(4), x), randn(3, 4))
    assert_matches(lambda x: (x.sum(0), (x.cumsum(0) - x) * 2), randn(5, 4))


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
def test_associative_scan():
    def combine(a, b):
        return a[0] + b[0], a[1] * b[1]

    export(lambda x: associative_scan(combine, (x, x), 0, combine_mode="generic"), randn(3, 4))
    for rows in 1, 6:
        assert_matches(lambda x: (x.cumsum(0), x.cumprod(0)), randn(rows, 4))


def swallows(x):
    try:
        return torch.from_numpy(x.numpy() * 2)
    except Exception:
        return x


def leaks_from_an_arm(x):
    kept = []
    torch.cond(x.sum() > 0, lambda: kept.append(x + 1) or x * 2, lambda: x * 3, ())
    return kept[0]


def renames(x):
    y = x.clone()
    y.flatten(0, 0).unsqueeze_(0)
    return y


def in_a_thread(x):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: x.exp()).result()


def changes_its_array(x):
    array = np.ones(4, np.float32)
    y = torch.from_numpy(array)
    array[0] = 5
    return x * y


@pytest.mark.parametrize(
    "function",
    [swallows, renames, lambda x: x + x.data_ptr(), in_a_thread],
)
def test_a_refusal_has_the_line_and_a_way_out(function):
    said = refusal(function, randn(3, 4))
    assert "test_direct.py:" in said and 'capture="export"' in said


def test_what_escapes_the_tape_is_refused():
    assert "has left its branch" in refusal(leaks_from_an_arm, randn(3, 4))
    assert "writes to its" in refusal(lambda x: map_rows(lambda r: r[1:].neg_(), x), randn(3, 4))
    assert "share memory" in refusal(changes_its_array, randn(3, 4))


def test_the_models_own_error_has_its_frames_alone():
    def broken(x):
        return x @ x

    with pytest.raises(opweave.CaptureError, match=r"fails on the example.*broken") as caught:
        export(broken, randn(3, 4), axes=())
    frames = traceback.extract_tb(caught.value.__cause__.__traceback__)
    assert frames[-1].name == "broken"
    assert not any("/opweave/_" in frame.filename for frame in frames)


@torch.library.custom_op("direct_test::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    return torch.cat([x, x])


@torch.library.custom_op("direct_test::positive", mutates_args=())
def positive(x: torch.Tensor) -> torch.Tensor:
    return x[x > 0]


doubled.register_fake(lambda x: x.new_empty(2 * x.shape[0], *x.shape[1:]))


def test_one_report_has_all_failures():
    said = refusal(lambda x: positive(doubled(x).relu()), randn(3, 4), kind=opweave.ConversionError)
    assert "direct_test::doubled" in said and "direct_test::positive" in said


def test_custom_ops_take_their_translations():
    table = {torch.ops.direct_test.doubled.default: lambda x: builder.onnx.Concat(x, x, axis=0)}
    check(
        lambda x: doubled(x)[len(x) - 1 :], randn(1, 4), randn(3, 4), custom_translation_table=table
    )


def test_autograd_functions():
    class Plain(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.round()

    class Own(Plain):
        @staticmethod
        def symbolic(g, x):
            return g.op("Round", g.op("Identity", x))

    program = check(lambda x: Plain.apply(x) + Own.apply(x * 3), randn(1, 4), randn(3, 4))
    assert "autograd::Own" in [step.op for step in program.report.steps]


def test_a_gradient():
    def forces(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(self.net(x[:, 1:]).sum(), x)[0]

    model = module(forces, net=nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)))
    with pytest.warns(opweave.ExportWarning, match="decomposition"):
        export(model, randn(2, 4), axes=())
    assert_matches(model, randn(2, 4))


@pytest.mark.filterwarnings("ignore:.*decomposition")
def test_a_gradient_at_any_size():
    def saliency(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(self.net(x)[:, 0].sum(), x)[0]

    layers = nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3), nn.Softmax(-1)
    model = module(saliency, net=nn.Sequential(*layers))
    export(model, randn(2, 4))
    assert_matches(model, randn(5, 4))


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
def test_a_gradient_through_convolutions():
    def saliency(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(self.net(x).square().sum(), x)[0]

    layers = nn.Conv2d(2, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    model = module(saliency, net=nn.Sequential(*layers, nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, 2)))
    export(model, randn(2, 2, 8, 11))
    assert_matches(model, randn(3, 2, 8, 11))


def test_made_up_strides_decide_no_write():
    def forward(x):
        y = x.sort().values
        torch.vmap(lambda row: row.contiguous().add_(1))(y)
        return y

    assert "lies in memory" in refusal(forward, randn(3, 4))
    assert "lies in memory" in refusal(lambda x: x + x.sort().values.is_contiguous(), randn(3, 4))


def test_nothing_to_sum_keeps_beta():
    def forward(x):
        return torch.addmm(torch.ones(4), x.t(), x, beta=0.2)

    check(forward, randn(3, 4), randn(0, 4))


def test_flex_attention():
    def fading(score, batch, head, query, key):
        return torch.where(query >= key, score - (query - key) * 0.5, -torch.inf)

    def plain(x):
        steps = torch.arange(x.shape[2])
        return F.scaled_dot_product_attention(x, x, x, fading(0, 0, 0, steps[:, None], steps))

    with warnings.catch_warnings(action="ignore"):
        export(lambda x: flex_attention(x, x, x, fading), randn(1, 2, 6, 16), axes=(2,))
    assert_matches(plain, randn(1, 2, 9, 16))


def test_another_default_dtype():
    torch.set_default_dtype(torch.float64)
    try:
        check(lambda x: (x / 3, x.sqrt(), torch.ones(len(x)), x * 0.1), torch.arange(4))
    finally:
        torch.set_default_dtype(torch.float32)


def test_autocast_within_a_composite_op():
    def product(x):
        with torch.autocast("cpu", torch.float16):
            return torch.einsum("ij,kj->ik", x, x), x.relu()

    export(product, randn(3, 4))
    assert_matches(product, randn(5, 4), rtol=1e-2, atol=1e-2)


def test_weights_keep_their_names_and_can_be_replaced():
    model = nn.Sequential(nn.Embedding(5, 4), nn.LayerNorm(4), nn.Linear(4, 5, bias=False))
    model[2].weight = model[0].weight
    program = check(model, torch.tensor([1]), torch.tensor([4, 0]), optimize=False)
    names = {each.name for each in onnx.load("m.onnx").graph.initializer}
    assert {"0.weight", "1.weight", "1.bias"} <= names and "2.weight" not in names
    assert len(opweave.verify(program).shapes) > 1
    other = copy.deepcopy(model)
    other[1].bias.data.normal_()
    program.apply_weights({"1.bias": other[1].bias})
    torch.testing.assert_close(program(torch.tensor([2, 3]))[0], other(torch.tensor([2, 3])))


def test_the_exported_program_is_captured_on_demand():
    program = export(nn.Linear(4, 2), randn(3, 4))
    assert program.exported_program.module()(randn(5, 4)).shape == (5, 2)


def test_weights_on_the_meta_device():
    with torch.device("meta"):
        model, x = nn.Linear(4, 2), randn(3, 4)
    export(model, x, export_params=False)
    assert [each.name for each in onnx.load("m.onnx").graph.input] == ["input", "weight", "bias"]


@pytest.mark.parametrize("assigns", [False, True])
def test_state(assigns):
    def forward(self, x):
        self.seen = x
        self.total = self.total + x.sum(0)
        return x * self.total

    def writes(self, x):
        self.total.data.add_(x.sum(0))
        return x * self.total[0].item()

    total = torch.ones(4)
    model = module(forward if assigns else writes, total=total)
    with pytest.warns(opweave.ExportWarning, match="'total' is state"):
        program = export(model, randn(3, 4))
    assert model.total is total and total.tolist() == [1] * 4 and not hasattr(model, "seen")
    opweave.verify(program)


def test_state_that_is_handed_on():
    def forward(self, x):
        y = x + self.older
        self.older, self.last = self.last, x
        return y

    with pytest.warns(opweave.ExportWarning, match="is state"):
        export(module(forward, last=torch.ones(3), older=torch.zeros(3)), randn(3), axes=())
    outputs = [each.name for each in open_session().get_outputs()]
    assert outputs == ["output", "last.updated", "older.updated"]


def test_state_that_cannot_be_kept_is_refused():
    def forward(self, x):
        self.calls += 1
        return x * self.calls

    assert "calls" in refusal(module(forward, calls=0), randn(3))


@dataclasses.dataclass
class Pair:
    left: torch.Tensor
    right: torch.Tensor


class Cache:
    def __init__(self, keys):
        self.keys, self.is_full = [keys], False


def test_any_containers():
    def forward(self, pair, cache, more):
        cache.keys.append(pair.left + more["gain"])
        cache.is_full = True
        return Pair(pair.right * 2, cache.keys[0].exp()), cache

    def arguments():
        return Pair(randn(3), randn(3)), Cache(randn(2)), collections.UserDict(gain=randn(3))

    model, example, other = module(forward), arguments(), arguments()
    program = opweave.export(model, example, "m.onnx", capture="direct", verify=True)
    names = [each.name for each in open_session().get_inputs()]
    assert names == ["pair_left", "pair_right", "cache_keys_0", "more_gain"]
    assert len(example[1].keys) == 1 and not example[1].is_full
    got = program(*other)
    pair, cache = model(*other)
    torch.testing.assert_close(got, (pair.left, pair.right, *cache.keys))


def test_declared_axes():
    half = torch.export.Dim("half", max=8)
    shapes = (({0: 2 * half}, {0: half}),)
    with pytest.warns(opweave.ExportWarning):
        export(lambda x, y: x.view(-1, 2).sum(1) + y, randn(2), randn(1), dynamic_shapes=shapes)
    assert_matches(lambda x, y: x.view(-1, 2).sum(1) + y, randn(6), randn(3))
    with pytest.raises(Exception, match="check that"):
        run(randn(18), randn(9))
    assert "dynamic_shapes" in refusal(torch.relu, randn(2), dynamic_shapes={"y": {0: DYNAMIC}})


def test_dynamic_axes_with_dynamo_off():
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    opweave.export(
        nn.Linear(4, 2), randn(1, 4), "m.onnx", dynamo=False, capture="direct", **options
    )
    assert dims(onnx.load("m.onnx").graph.output[0]) == ["batch", 2]


def test_module_rows_and_functions():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    plugin = write_plugin("modules: [{class: torch.nn.modules.activation.Tanh, node: com.acme::T}]")
    export(model, randn(1, 4), plugins=[plugin])
    assert op_types(onnx.load("m.onnx")) == ["Gemm", "T", "Gemm"]
    check(model, randn(1, 4), randn(2, 4), export_modules_as_functions={nn.Linear})
    assert op_types(onnx.load("m.onnx")) == ["Linear", "Tanh", "Linear"]


def test_verify_names_the_op_that_diverges():
    table = {torch.ops.aten.sin.default: lambda x: builder.onnx.Cos(x)}
    with pytest.raises(opweave.VerificationError, match=r"aten::sin \(test_direct.py:\d+"):
        export(lambda x: x.exp().sin() * 2, randn(3), custom_translation_table=table, verify=True)


def test_a_tensor_left_in_a_cache_goes_on_working():
    @functools.cache
    def ramp(count):
        return torch.arange(count) * 2.0

    for _ in range(2):
        check(lambda x: x + ramp(4), randn(1, 4), randn(2, 4))


@pytest.mark.parametrize("error", [None, KeyboardInterrupt])
def test_all_is_left_as_it_was(error):
    def forward(self, x):
        thread = threading.Thread(target=lambda: seen.append(self.layer(torch.ones(4)).tolist()))
        thread.start()
        thread.join()
        self.layer.bias.add_(1)
        y = self.layer(x.mul_(len(x))) + torch.rand(4)
        if error:
            raise error
        return y

    def state():
        flags = torch.compiler.is_exporting(), torch.is_grad_enabled(), nn.Module.__call__
        return (
            flags,
            forward.__code__,
            x.tolist(),
            torch.get_rng_state().tolist(),
            model.layer(x).tolist(),
        )

    model, x, seen = module(forward, layer=nn.Linear(4, 4)), randn(3, 4), []
    before = state()
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(KeyboardInterrupt):
        export(model, x)
    assert state() == before and seen[0] == model.layer(torch.ones(4)).tolist()


def test_it_imports_nothing_heavy():
    script = """if True:
        import sys, torch, opweave
        layer = torch.nn.TransformerEncoderLayer(8, 2, 8).eval()
        opweave.export(layer, torch.ones(1, 1, 8), dynamic_shapes=({0: "t"},), capture="direct")
        assert not {"sympy", "torch._dynamo", "onnx"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("rank", [1, 2])
def test_a_convolution_with_a_group_for_each_sample(rank):
    plain, transposed = getattr(F, f"conv{rank}d"), getattr(F, f"conv_transpose{rank}d")

    def forward(x):
        image, kernels = x.flatten(0, 1)[None], x[:, :, None, :3].repeat_interleave(2, 2)
        kernels, groups = kernels.flatten(0, 1), x.shape[0]
        bias = kernels.flatten(1).sum(1)
        return (
            plain(image, kernels, bias, 2, 3, 2, groups),
            plain(image[0], kernels, padding="same", groups=groups),
            transposed(image, kernels, bias, 3, 4, 1, groups, 2),
        )

    check(forward, *(randn(n, 2, *[6] * rank) for n in (2, 1, 3)))


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_bytes_are_resized_exactly(mode, antialias):
    def forward(x):
        sizes = {"size": (8, 13)}, {"size": (20, 9), "align_corners": True}, {"scale_factor": 1.7}
        return [F.interpolate(x, mode=mode, antialias=antialias, **each) for each in sizes]

    shapes = (20, 24), (31, 17), (8, 5), (3, 9)
    images = [torch.randint(256, (2, 3, *shape), dtype=torch.uint8) for shape in shapes]
    check(forward, *images, axes=(2, 3))


def test_an_int_that_varies():
    def forward(x, count, baked):
        return x[:count] * count + baked

    program = export(forward, randn(5), 1, 2, dynamic_shapes=((None, DYNAMIC, None),), verify=True)
    for count in 0, 3, -2, 9:
        x = randn(5)
        torch.testing.assert_close(program(x, count, 2), (forward(x, count, 2),))


def test_a_layer_that_is_moved_to_where_it_is():
    def forward(self, x):
        return self.layer.to(x.dtype)(x)

    check(module(forward, layer=nn.Linear(4, 2)), randn(1, 4), randn(3, 4))


def test_a_static_size_is_written_to_a_dynamic_view():
    def forward(x):
        y = x * 2
        y[:2] = torch.eye(2, 4)
        y[-2:].add_(torch.eye(2, 4))
        return y

    check(forward, randn(3, 4), randn(2, 4), randn(6, 4))
