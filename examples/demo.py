"""Export a small language model and generate with it; without the hub, convert a ResNet-18."""

import subprocess
import tempfile
import time
from pathlib import Path

import onnxruntime
import opweave
import torch
import torchvision

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def generate(folder: Path) -> None:
    print(f"$ python -m opweave export {NAME} -o {folder}", flush=True)
    result = opweave.export_pretrained(NAME, folder, verbose=True)
    print(result, "\nThose lines print:", flush=True)
    exec(result.usage, {})


def classify(folder: Path) -> None:
    torch.manual_seed(0)
    model = torchvision.models.resnet18().eval()
    shapes = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(model, (torch.randn(2, 3, 224, 224),), dynamic_shapes=shapes)
    torch.export.save(program, folder / "resnet18.pt2")

    command = ["opweave", "convert", "resnet18.pt2", "--name-axis", "x:0=batch"]
    print("$", *command, flush=True)
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    seconds = time.perf_counter() - start

    images = torch.randn(3, 3, 224, 224)
    session = onnxruntime.InferenceSession(folder / "resnet18.onnx")
    (result,) = session.run(None, {"x": images.numpy()})
    with torch.no_grad():
        error = (torch.from_numpy(result) - model(images)).abs().max().item()
    print(f"the command took {seconds:.2f} s; the largest difference from eager is {error:.1e}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        try:
            generate(Path(scratch))
        except opweave.UsageError as error:
            print(f"{error}\nSo here is a model that needs no download.")
            classify(Path(scratch))
