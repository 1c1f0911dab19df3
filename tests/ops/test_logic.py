import pytest
import torch
from kit import check


def test_truth_values():
    def logic(x, flag):
        others = x.logical_and(flag), x.logical_or(flag), x.logical_xor(flag), x.logical_not()
        return *others, flag & (x > 0), flag | True, flag ^ (x > 0), ~flag

    check(logic, torch.tensor([[0.0], [torch.nan], [0.5]]), torch.tensor([True, False]))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.int64])
def test_bits_and_shifts_of_any_length(dtype):
    def bits(x, n):
        return x & n, x | 5, x ^ n, ~x, x << n, x >> n, x << 3, x >> 2, 1 << n

    ends = torch.iinfo(dtype)
    x = torch.tensor([[ends.min], [ends.max], [5], [0]], dtype=dtype)
    check(bits, x, torch.tensor([0, 1, 7, 8, 31, 32, 62, 63, 64, -1]).to(dtype))


@pytest.mark.not_on_old_torch("cannot save a program with uint64")
def test_hashes():
    def hashes(x):
        return torch.hash_tensor(x), torch.hash_tensor(x, 1, keepdim=True), torch.hash_tensor(x > 0)

    check(hashes, torch.randint(-(2**62), 2**62, (3, 5)))
    check(hashes, torch.randn(3, 5), opsets=[26])
