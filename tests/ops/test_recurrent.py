import opweave
import pytest
import torch
from kit import assert_matches, check, check_on_any_torch, op_types
from torch import nn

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
    proto = check_on_any_torch(layer, torch.randn(2, 5, 3), dynamic=[[axis]], others=others)
    assert node in op_types(proto)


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


class Packed(nn.Module):
    def __init__(self, proj_size):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, 2, bidirectional=True, batch_first=True, proj_size=proj_size)

    def forward(self, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
        output, state = self.lstm(packed)
        return nn.utils.rnn.pad_packed_sequence(output, True, -1.0), state


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("proj_size", [0, 2])
def test_packed_sequences_of_any_lengths(proj_size):
    """torch.export does not record packing, so this goes by the direct capture."""
    model = Packed(proj_size).eval()
    axes = {"x": {0: "batch", 1: "time"}, "lengths": {0: "batch"}}
    example = torch.randn(3, 5, 3), torch.tensor([2, 5, 3])
    opweave.export(model, example, "m.onnx", input_names=[*axes], dynamic_axes=axes)
    assert_matches(model, torch.randn(3, 7, 3), torch.tensor([6, 1, 4]))
