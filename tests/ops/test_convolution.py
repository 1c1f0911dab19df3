import pytest
import torch
from kit import check, op_types, run
from torch import nn
from torch.nn import functional as F


def test_a_layer_is_one_node():
    assert op_types(check(nn.Conv2d(4, 6, 3, 2, 1, groups=2), torch.randn(2, 4, 7, 8))) == ["Conv"]


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_every_argument_at_dynamic_sizes(axes):
    plain, transposed = getattr(F, f"conv{axes}d"), getattr(F, f"conv_transpose{axes}d")

    def convolve(x, weight, bias):
        return (
            plain(x, weight, bias, stride=2, padding=1, dilation=2, groups=2),
            plain(x, weight, padding="same", dilation=3, groups=2),
            plain(x[0], weight, bias, padding="valid", groups=2),
            transposed(x, weight, bias, stride=3, padding=1, output_padding=2, groups=2),
            transposed(x[0], weight, dilation=2, output_padding=1),
        )

    def sample(batch, size):
        return torch.randn(batch, 4, *[size] * axes), torch.randn(4, 2, *[2] * axes), torch.randn(4)

    check(convolve, *sample(2, 7), dynamic=[[0, 2], [], []], others=[sample(3, 7)])


def test_transposed_in_16_bits_is_the_exact_result_rounded():
    layer, x = nn.ConvTranspose2d(2, 3, 5).half(), torch.randn(1, 2, 7, 7).half()
    check(layer, x, rtol=2e-2, atol=2e-2)
    torch.testing.assert_close(run(x), [layer.double()(x.double()).half()])


def test_time_first_and_complex():
    def convolve(x, weight, bias):
        z, w = torch.complex(x, x.flip(0)), torch.complex(weight, -weight.flip(1))
        return torch.conv_tbc(x, weight, bias, 1), F.conv1d(z, w)

    check(convolve, torch.randn(5, 4, 4), torch.randn(2, 4, 3), torch.randn(3))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_same_padding_follows_a_dynamic_kernel():
    def convolve(x, weight):
        return F.conv2d(x, weight, padding="same")

    x = torch.randn(1, 2, 9, 9)
    others = [(x, torch.randn(3, 2, 7, 2))]
    check(
        convolve,
        x,
        torch.randn(3, 2, 5, 2),
        dynamic=[[], [2]],
        others=others,
        flags=["--no-checks"],
    )
