import pytest
import torch
from kit import check, op_types
from torch import nn

aten = torch.ops.aten

LAYERS = {
    "RNN": lambda: nn.RNN(3, 4, 2, nonlinearity="relu", bidirectional=True),
    "GRU": lambda: nn.GRU(3, 4, 2, bias=False, batch_first=True),
    "LSTM": lambda: nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True, dropout=0.5),
    "Loop": lambda: nn.LSTM(3, 5, 2, bidirectional=True, proj_size=2),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("node", LAYERS)
def test_layers_take_any_batch(node):
    layer = LAYERS[node]().eval()
    others = [[torch.randn((3, 5, 3) if layer.batch_first else (2, 7, 3))]]
    axis = 0 if layer.batch_first else 1
    assert node in op_types(check(layer, torch.randn(2, 5, 3), dynamic=[[axis]], others=others))


@pytest.mark.filterwarnings("ignore")
def test_float64_without_a_batch():
    check(nn.GRU(3, 4).double(), torch.randn(5, 3).double(), rtol=1e-12, atol=1e-12)


class Cells(nn.Module):
    def __init__(self):
        super().__init__()
        self.plain, self.gru, self.lstm = (
            nn.RNNCell(3, 4),
            nn.GRUCell(4, 4),
            nn.LSTMCell(4, 4, False),
        )

    def forward(self, x):
        state = self.plain(x)
        return self.lstm(self.gru(state, -state), (state, state * 2))


def test_cells():
    check(Cells(), torch.randn(2, 3), dynamic=[[0]], others=[[torch.randn(5, 3)]])
