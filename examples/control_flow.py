"""A recurrent decoder in plain Python, exported once and run on sequences of any length."""

import opweave
import torch
from torch import nn


class Listener(nn.Module):
    """Labels each frame that is not silent, until the labels have settled."""

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.GRUCell(8, 16)
        self.labels = nn.Linear(16, 5)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        if len(frames) > 20:
            frames = frames[::2]
        state, labels = frames.new_zeros(16), [0]
        for frame in frames:
            if frame.abs().max() < 1:
                continue
            state = self.cell(frame, state)
            label = self.labels(state).argmax().item()
            if len(labels) > 5 and label == labels[-1]:
                break
            labels.append(label)
        return torch.tensor(labels)


if __name__ == "__main__":
    torch.manual_seed(0)
    model = Listener().eval()
    program = opweave.export(
        model, (torch.randn(3, 8),), "listener.onnx", dynamic_shapes=({0: "frames"},)
    )
    print(program.explain())
    for length in 0, 7, 40:
        frames = torch.randn(length, 8)
        (labels,) = program(frames)
        assert torch.equal(labels, model(frames))
        print(f"{length} frames give {labels.tolist()}, as in PyTorch")
