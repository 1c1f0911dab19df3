"""Three models from PyTorch to the example NPU, which ONNX Runtime stands in for.

cmake -S . -B build && cmake --build build && cmake --install build --prefix stage
python run.py stage
"""

import sys
from collections import Counter
from pathlib import Path

import opweave
import timm
import torch

MODELS = "resnet18", "mobilenetv3_small_100", "vit_tiny_patch16_224"


def untrained(name: str, images: torch.Tensor) -> torch.nn.Module:
    """With the statistics of these images in its batch norms, so that its results do not fade."""
    model: torch.nn.Module = timm.create_model(name)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            torch.nn.init.constant_(module.weight, 0.5)
    model(images)
    return model.eval()


@torch.no_grad()
def main(stage: Path) -> None:
    torch.manual_seed(0)
    images = torch.randn(2, 3, 224, 224)
    for name in MODELS:
        model = untrained(name, images)
        program = opweave.export(model, (images,), target=stage / "share/opweave/plugins/npu")
        peak = float(model(images).abs().max())
        kernels = stage / "lib/libnpu_runtime.so"
        error = opweave.verify(program, rtol=0, atol=peak / 100, libraries=[kernels]).largest_error
        ops = Counter(node.op_type for node in program.model_proto.graph.node)
        print(f"{name} matches PyTorch within {error / peak:.2%} of its largest result")
        print(f"  {dict(ops.most_common())}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
