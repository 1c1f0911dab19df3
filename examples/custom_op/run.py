"""A custom op from PyTorch to ONNX Runtime.

cmake -S . -B build && cmake --build build && cmake --install build --prefix stage
python run.py stage
"""

import subprocess
import sys
from pathlib import Path

import onnxruntime
import torch


@torch.library.custom_op("dsp::smooth", mutates_args=())
def smooth(signal: torch.Tensor, decay: float = 0.5) -> torch.Tensor:
    """An exponential moving average along the last axis."""
    level = torch.zeros_like(signal[..., 0])
    levels = []
    for sample in signal.unbind(-1):
        level = decay * level + (1 - decay) * sample
        levels.append(level)
    return torch.stack(levels, -1)


smooth.register_fake(lambda signal, decay=0.5: torch.empty_like(signal))


class Envelope(torch.nn.Module):
    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        envelope: torch.Tensor = smooth(smooth(signal.abs()), 0.9)
        return envelope


def main(stage: Path) -> None:
    shapes = ({1: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(Envelope(), (torch.randn(2, 8),), dynamic_shapes=shapes)
    torch.export.save(program, "envelope.pt2")
    plugin = stage / "share/opweave/plugins/dsp"
    subprocess.run(["opweave", "convert", "envelope.pt2", "--plugin", plugin], check=True)

    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(stage.resolve() / "lib/libdsp_runtime.so"))
    signal = torch.randn(2, 100)
    session = onnxruntime.InferenceSession("envelope.onnx", options)
    (result,) = session.run(None, {"signal": signal.numpy()})
    torch.testing.assert_close(torch.from_numpy(result), Envelope()(signal))
    print("ONNX Runtime matches eager PyTorch")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
