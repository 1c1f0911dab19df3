import pytest
import torch
from kit import check, check_on_any_torch
from torch import nn
from torch.nn import functional as F


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_every_mode_pads_and_crops(dtype):
    def pad(x):
        return [
            F.pad(x, amounts, mode)
            for mode in ("constant", "reflect", "replicate", "circular")
            for amounts in [(1, 2, 3, 0), (-2, 3, 1, -1), (0, 0, -1, -1)]
        ]

    def sample(*shape):
        return (torch.randn(shape) * 9).to(dtype)

    check(pad, sample(2, 5, 6), dynamic=[[1, 2]], others=[[sample(2, 7, 5)]], opsets=(13, None))


def test_amounts_known_only_at_run_time():
    def pad(x):
        return F.pad(x, (0, -x.size(1) % 4), value=1.5), F.pad(x, (1, x.size(1) // 2), "reflect")

    check(pad, torch.randn(2, 7), dynamic=[[1]], others=[[torch.randn(2, 10)]])


def test_sequences_are_padded_to_the_longest():
    def pad(*sequences):
        batch = nn.utils.rnn.pad_sequence
        return batch(sequences), batch(sequences, True, -1.0, "left")

    check_on_any_torch(pad, torch.randn(2, 3), torch.randn(5, 3), torch.randn(1, 3))
