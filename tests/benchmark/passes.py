"""Size, error and latency of two pretrained models with each pass, beside ONNX Runtime's own tools.

Run it as `./dev exec python tests/benchmark/passes.py`, on a quiet machine. It downloads 540 MB.
"""

import argparse
import logging
import tempfile
import time
import warnings
from pathlib import Path

import onnx
import opweave
import timm
import torch
import transformers
from fused_latency import median_seconds, runner
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16


class HiddenStates(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name)

    def forward(self, ids):
        return self.model(input_ids=ids)[0]


def bert():
    name = "google-bert/bert-base-uncased"
    text = (Path(__file__).parents[2] / "docs/architecture.md").read_text().partition("## Why")[2]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return HiddenStates(name), tokenizer(
        text, truncation=True, max_length=128, return_tensors="pt"
    ).input_ids


def resnet():
    # Noise whose amplitude falls with its frequency, as that of photographs does.
    frequency = torch.fft.fftfreq(224)[:, None].hypot(torch.fft.rfftfreq(224))
    image = torch.fft.irfft2(torch.fft.rfft2(torch.randn(2, 3, 224, 224)) / (frequency + 0.005))
    return timm.create_model("resnet50.a1_in1k", pretrained=True), image / image.std()


def with_few_bits(path, bits):
    quantizer = MatMulNBitsQuantizer(onnx.load(path), bits=bits, block_size=32, accuracy_level=4)
    quantizer.process()
    return quantizer.model.model


def write_all(model, x, folder):
    """Yields the name and the file of each form of the model."""
    exported = torch.export.export(model, (x,))

    def ours(*passes, target=None):
        opweave.export(
            exported, (), folder / "m.onnx", passes=passes, target=target, external_data=False
        )
        return folder / "m.onnx"

    whole = ours().rename(folder / "whole.onnx")
    yield "float32", whole
    for name in ("float16", "int8", "int4"):
        yield f"`{name}`", ours(name)
        if name == "float16":
            theirs = convert_float_to_float16(onnx.load(whole), keep_io_types=True)
        else:
            yield f"`{name}`, `--target onnxruntime`", ours(name, target="onnxruntime")
            theirs = with_few_bits(whole, int(name[-1]))
        onnx.save(theirs, folder / "m.onnx")
        yield f"ONNX Runtime's {name}", folder / "m.onnx"


def main():
    models = {"bert": bert, "resnet": resnet}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=models, default=list(models))
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    print("| Model | Form | MB | Error | Latency |\n| --- | --- | --- | --- | --- |")
    for name in options.models:
        model, x = models[name]()
        expected = model.eval().requires_grad_(False)(x)
        sizes, runners = {}, {}
        with tempfile.TemporaryDirectory() as folder:
            for form, path in write_all(model, x, Path(folder)):
                sizes[form], runners[form] = path.stat().st_size, runner(path, [x], 1)
        seconds = median_seconds(runners, options.rounds, time.process_time)
        for form, run in runners.items():
            error = (run() - expected).norm() / (expected - expected.mean()).norm()
            ratio = seconds[form] / seconds["float32"]
            print(
                f"| {name} | {form} | {sizes[form] / 1e6:.0f} | {error:.2g} | {ratio:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
