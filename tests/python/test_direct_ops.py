"""Ops that need more of a direct capture than their row."""

import warnings

import opweave
import pytest
import torch
from direct_kit import check, export, refusal
from kit import assert_matches
from opweave import builder
from torch import randn
from torch._higher_order_ops import associative_scan, scan
from torch.nn import functional as F
from torch.nn.attention.flex_attention import flex_attention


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
