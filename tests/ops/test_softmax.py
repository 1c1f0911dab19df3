import torch
from kit import check

aten = torch.ops.aten


def test_every_form_with_hidden_entries():
    def normalise(x):
        return (
            x.softmax(1),
            x.log_softmax(-1),
            x[1].softmax(0, dtype=torch.float64),
            x[1, 0, 0].softmax(0),
            x[:, :0].log_softmax(1),
            torch.special.softmax(x, 0),
            aten._safe_softmax(x, -1),
        )

    x = torch.randn(2, 3, 4)
    x[0, 0] = x[0, 1, 2] = -torch.inf
    check(normalise, x, opsets=(11, None))
