import pytest
import torch
from kit import assert_matches, capture, check, convert


def test_casts_and_copies():
    def copies(x, counts):
        return (
            x.to(torch.int32),
            x.bool(),
            x.to(counts),
            counts.type_as(x),
            counts.to("cpu", torch.float64),
            x.to(torch.complex64),
            x.t().contiguous(),
            torch.empty_like(counts).copy_(x[0]),
            x.clone().fill_(counts[0, 0]),
            counts.clone().fill_(2.5),
            x.clone().zero_(),
        )

    def sample(rows):
        return torch.randn(rows, 3) * 4, torch.randint(9, (rows, 3))

    check(copies, *sample(2), dynamic=[[0], [0]], others=[sample(5)])


def test_integers_are_reinterpreted():
    def views(x, parts):
        dtypes = torch.int64, torch.uint8, torch.int8, torch.int16
        return *map(x.view, dtypes), parts.view(torch.complex64).view(torch.float32) + 1

    check(views, torch.randint(-(2**31), 2**31, (3, 4), dtype=torch.int32), torch.randn(2, 4))


def test_floats_are_reinterpreted():
    check(lambda x: (x.view(torch.int32) + 1).view(torch.float32), torch.randn(5), opsets=[26])


@pytest.mark.not_on_old_torch("cannot decompose the write")
def test_a_decomposed_write_to_a_transposed_tensor():
    def fill(x):
        return (x.t() * 2).index_fill_(0, torch.tensor([0, -1]), 1)

    x = torch.randn(3, 4)
    torch.export.save(capture(fill, x).run_decompositions(), "m.pt2")
    convert()
    assert_matches(fill, x)
