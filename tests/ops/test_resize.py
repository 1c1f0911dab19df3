import pytest
import torch
from kit import OLD_TORCH, check, op_types
from torch import nn
from torch.nn import functional as F

TARGETS = [
    {"size": (7, 30)},
    {"size": (1, 5)},
    {"scale_factor": 2},
    {"scale_factor": (0.7, 1.5)},
    {"scale_factor": (1.1, 0.5)},
]


def check_sizes(function, dtype=torch.float32, **options):
    """At one static size, then with the height and width left open."""
    sizes = [(9, 14), (10, 26), (4, 4), (46, 82)]
    first, *others = [[torch.randn(2, 2, *size, dtype=dtype)] for size in sizes]
    check(function, *first, **options)
    check(function, *first, dynamic=[[2, 3]], others=others, **options)


def test_common_layers_are_one_node_each():
    model = nn.Sequential(nn.Upsample(scale_factor=2), nn.Upsample((9, 11), mode="bilinear"))
    proto = check(model, torch.randn(2, 3, 4, 5), dynamic=[[0]], opsets=(11, None))
    assert op_types(proto) == ["Resize", "Resize"]


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_picks_the_same_pixels(mode):
    targets = [*TARGETS, {"size": (44, 123)}, {"scale_factor": (2.05, 41)}]
    check_sizes(lambda x: [F.interpolate(x, mode=mode, **each) for each in targets], atol=0, rtol=0)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_filters(mode, antialias):
    def resize(x):
        return [
            F.interpolate(x, mode=mode, align_corners=aligned, antialias=antialias, **each)
            for each in TARGETS
            for aligned in (False, True)
        ]

    check_sizes(resize, atol=1e-4)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.float64, 1e-12)])
def test_other_ranks_and_lanczos(dtype, tolerance):
    def resize(x):
        return (
            F.interpolate(x, scale_factor=1.7, mode="trilinear"),
            F.interpolate(x, (2, 9, 5)),
            F.interpolate(
                x[0], (3, 11), mode="bicubic" if OLD_TORCH else "lanczos", antialias=True
            ),
            F.interpolate(x[0, 0], 9, mode="linear", align_corners=True),
            F.interpolate(x[0, 0], scale_factor=0.6, mode="nearest-exact"),
        )

    check(resize, torch.randn(2, 2, 3, 8, 7, dtype=dtype), rtol=tolerance, atol=tolerance)


@pytest.mark.skipif(not hasattr(torch.ops.aten, "_upsample_inter_area2d"), reason="an older torch")
def test_areas():
    def resize(x):
        targets = [*TARGETS, {"size": (3, 4)}, {"scale_factor": 0.45}, {"scale_factor": 1.05}]
        spoilt = torch.where(x > 2, torch.nan, x)
        return [
            F.interpolate(y, mode="inter-area", **each) for each in targets for y in (x, spoilt)
        ]

    check_sizes(resize, flags=["--no-checks"])  # PyTorch assumes that no new size is 1


def test_antialiasing_spreads_a_nan_no_further_than_pytorch():
    def resize(x):
        spoilt = torch.where(x > 2.5, torch.nan, x)
        return [
            F.interpolate(spoilt, (4, 4), mode=m, antialias=True) for m in ("bilinear", "bicubic")
        ]

    check(resize, torch.randn(4, 4, 11, 19))


def test_bytes_are_filtered_in_fixed_point():
    image = torch.randint(256, (1, 3, 4, 9), dtype=torch.uint8)
    check(nn.Upsample(5, mode="bilinear"), image, opsets=(11, 21))
