"""Valid graphs that ONNX Runtime's optimiser would rewrite wrongly. `check` runs it off and on."""

import pytest
import torch
from kit import Fn, assert_matches, check, op_types, write_plugin
from opweave import export
from torch import nn, randn
from torch.nn import functional as F


def test_indexing_by_a_range_that_is_no_slice():
    def pick(x):
        length = x.shape[1]
        ranges = (length - 1, -1, -1), (-length, 0), (-2, length - 1)
        shown = torch.arange(length - 1)
        return [x[:, torch.arange(*bounds)] for bounds in ranges], x[:, shown], shown

    check(pick, randn(3, 7), dynamic=[[0, 1]], others=[(randn(2, 5),)], opsets=(11, None))


@pytest.mark.parametrize("flags", [(), ("--assume-finite",), ("--no-optimize",)])
def test_zeros_are_not_taken_for_the_padding_of_a_pool(flags):
    def pool(x):
        channels_last = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1))
        return [
            F.max_pool2d(F.pad(x, (0, 1, 0, 1)), 2, 1),
            F.avg_pool2d(F.pad(x, (3, 0, 0, 3)), 2),
            F.max_pool2d(channels_last.permute(0, 3, 1, 2), 2),
            F.max_pool2d(F.pad(x.double(), (1, 0, 1, 0)).float(), 3),
            F.conv2d(x, F.pad(x[..., :1, :1], (1, 1, 1, 1))),
        ]

    check(pool, -torch.rand(1, 16, 6, 6) - 1, flags=flags, opsets=(10, None))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_resizing_between_permutes(mode):
    def resize(x):
        first = F.interpolate(x.permute(0, 3, 1, 2), (13, 13), mode=mode)
        last = F.interpolate(x.permute(0, 2, 3, 1).exp(), scale_factor=2, mode=mode)
        return first.permute(0, 2, 3, 1), last.permute(0, 3, 1, 2)

    x, others = randn(2, 7, 7, 3), [(randn(1, 7, 7, 3),)]
    check(resize, x, dynamic=[[0]], others=others, opsets=(13, 18, None))


@pytest.mark.parametrize("dtype", [torch.float64, torch.int32, torch.int8])
def test_relu_then_clamp(dtype):
    check(lambda x: x.relu().clamp(1, 2), (randn(3, 4) * 3).to(dtype))


def test_silu_in_float64():
    check(F.silu, torch.linspace(-200, 20, 23).double(), rtol=1e-13, atol=0)


def test_a_transposed_matrix_times_a_vector():
    check(lambda a, v: (a.mT @ v, (a[0].T * 2) @ v, v @ a.mT), randn(3, 4, 4), randn(4))


def test_a_product_in_half_with_its_batch_transposed():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=True).half().eval()
    check(layer, randn(3, 7, 8).half(), dynamic=[[0]], rtol=2e-2, atol=2e-2)
    x, weight = randn(3, 7, 8).half(), randn(8, 8)
    check(lambda x, w: x.transpose(0, 1).float() @ w, x, weight, dynamic=[[0], []])


def test_batch_norm_of_a_rearranged_product():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight, self.norm = nn.Parameter(randn(8, 8)), nn.BatchNorm1d(8)
            self.norm.running_var.uniform_(0.5, 2)

        def forward(self, x):
            return self.norm((x @ self.weight).T), self.norm((-x @ self.weight).view(2, 8, 4))

    check(Net().eval(), randn(8, 8))


def test_one_divided_by_something_times_another():
    def scale(x, n):
        whole = torch.div(1, n, rounding_mode="trunc")
        return torch.ones(1, 1) / x * x.exp(), whole * (n + 5), whole[0] * (n[1] + 5)

    check(scale, randn(2), torch.tensor([2, 3]))


def test_constants_that_only_float32_takes_for_neutral():
    def model(x):
        tiny, near_one = x.new_tensor(1e-300), x.new_tensor(1 + 1e-9)
        sums = x.relu() + tiny, tiny + x.relu(), x.relu() - tiny
        return [-each for each in (*sums, x.abs() * near_one, near_one * -x, x.abs() / near_one)]

    check(model, torch.linspace(-1, 1, 5).double(), rtol=1e-15, atol=0)


def test_broadcasting_to_an_empty_result():
    def model(x):
        return x + torch.zeros(0), x[:0] * torch.ones(0, 1), x.exp().expand(-1, 0).exp().sum(1)

    check(model, randn(3, 1))
    check(model, randn(3, 1), dynamic=[[0]], others=[(randn(2, 1),)], opsets=(9, None))
    check(lambda a: tuple(torch.linalg.lu(a)), randn(0, 6, 5))


def norm(x, scale, power=2, epsilon=0.5, keep=True):
    return x / torch.sqrt(x.pow(power).mean(-1, keep) + epsilon) * scale + scale


def centred(x, keep=True):
    return x - x.mean(-1, keep)


FALSE_NORMS = {
    "power": lambda x, w: (norm(x, w, power=4), norm(centred(x), w, power=4)),
    "epsilon": lambda x, w: (norm(x, w, epsilon=w.exp()), norm(centred(x), w, epsilon=w[0].exp())),
    "lost_axis": lambda x, w: (norm(x, w, keep=False), norm(centred(x, keep=False), w)),
    "reversed": lambda x, w: norm(x.mean(-1, True) - x, w),
    "broadcast": lambda x, w: (norm(x[:, :1], w), norm(centred(x[:, 1:2]), w)),
    "vector": lambda x, w: (norm(x[0], w), norm(centred(x[1]), w)),
    "float64": lambda x, w: (norm(x.double(), w.double()), norm(centred(x.double()), w.double())),
}


@pytest.mark.parametrize("name", FALSE_NORMS)
def test_what_only_looks_like_a_norm(name):
    check(FALSE_NORMS[name], randn(8, 8), randn(8), opsets=(13, None))


def test_neighbours_that_merge_rightly_get_no_copy():
    def model(x, w):
        image = x.view(1, 1, 8, 8)
        resized = F.interpolate(image.permute(0, 3, 1, 2), scale_factor=2, mode="bilinear")
        return (
            norm(centred(x @ x), w),
            norm(x, w),
            F.conv2d(F.pad(image, (0, 1, 0, 1)), image),
            resized,
        )

    assert not {"Concat", "DepthToSpace"} & set(op_types(check(model, randn(8, 8), randn(8))))


def test_a_rising_range_gets_no_copy():
    def pick(table, x):
        return table[torch.arange(x.shape[0], x.shape[0] + x.shape[1])]

    assert "Concat" not in op_types(check(pick, randn(99), randn(3, 7), dynamic=[[], [0, 1]]))


def test_only_targets_that_ask_get_the_workarounds():
    def model(x):
        return F.avg_pool1d(F.pad(x, (1, 1)), 2)

    for keys, has_copy in [
        ("{}", False),
        ("{extends: default}", True),
        ("{workarounds: [false_fusions]}", True),
        ("{extends: default, deny: [Concat]}", False),
    ]:
        flags = ["--target", write_plugin(f"target: {keys}")]
        assert ("Concat" in op_types(check(model, randn(1, 2, 6), flags=flags))) == has_copy


def test_a_computed_shape_before_a_static_one():
    def model(x, rows):
        return x.reshape(rows.item(), -1).reshape(2, 6).exp()

    example = randn(12), torch.tensor(3)
    export(Fn(model).eval(), example, "m.onnx", opset_version=13, optimize=False)
    assert_matches(model, randn(12), torch.tensor(4))
