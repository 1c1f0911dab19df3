"""Latency in ONNX Runtime of BERT and Llama, as a ratio to torch.onnx's export of the same program.

Run it as `./dev exec python tests/benchmark/fused_latency.py`, on a quiet machine.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import onnxruntime
import torch
import transformers

# Hidden size, heads, and feed-forward size. Latency grows evenly with depth, so two layers do.
WIDTHS = {"tiny": (128, 2, 512), "mini": (256, 4, 1024), "base": (768, 12, 3072)}
VOCABULARY = 512


class HiddenStates(torch.nn.Module):
    def __init__(self, kind, width):
        super().__init__()
        hidden, heads, intermediate = WIDTHS[width]
        config = transformers.AutoConfig.for_model(
            kind,
            vocab_size=VOCABULARY,
            hidden_size=hidden,
            intermediate_size=intermediate,
            num_hidden_layers=2,
            num_attention_heads=heads,
            num_key_value_heads=heads // 2,
            use_cache=False,
        )
        self.model = transformers.AutoModel.from_config(config)

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask)[0]


def tokens(batch, length):
    return torch.randint(VOCABULARY, (batch, length)), torch.ones(batch, length, dtype=torch.int64)


def export_all(model, folder):
    """Write the model with each exporter, and return the files by name."""
    axes = dict.fromkeys([0, 1], torch.export.Dim.DYNAMIC)
    program = torch.export.export(model, tokens(2, 12), dynamic_shapes=(axes, axes))
    torch.export.save(program, folder / "model.pt2")
    paths = {name: folder / f"{name}.onnx" for name in ("torch.onnx", "default", "onnxruntime")}
    torch.onnx.export(program, (), paths["torch.onnx"], verbose=False)
    for target in ("default", "onnxruntime"):
        command = ["opweave", "convert", folder / "model.pt2", "-o", paths[target]]
        subprocess.run([*command, "--target", target], check=True, capture_output=True)
    return paths


def runner(path, inputs, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # An idle session's threads would otherwise take time from the one being measured.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = {each.name: x.numpy() for each, x in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: torch.from_numpy(session.run(None, feed)[0])


def median_seconds(runners, rounds, clock):
    """The runners take turns, so that a change in the machine's load reaches them all."""
    samples = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            start = clock()
            run()
            samples[name].append(clock() - start)
    return {name: statistics.median(each) for name, each in samples.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["bert", "llama"])
    parser.add_argument("--widths", nargs="+", choices=WIDTHS, default=list(WIDTHS))
    parser.add_argument("--tokens", type=int, default=512)
    parser.add_argument("--threads", type=int, default=0, help="0 uses all cores")
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()
    clock = time.process_time if options.threads == 1 else time.perf_counter
    torch.manual_seed(0)
    inputs = tokens(1, options.tokens)

    print("| Model | torch.onnx | default target | `--target onnxruntime` |")
    print("| --- | --- | --- | --- |")
    for kind in options.models:
        for width in options.widths:
            model = HiddenStates(kind, width).eval().requires_grad_(False)
            with tempfile.TemporaryDirectory() as folder:
                paths = export_all(model, Path(folder))
                runners = {name: runner(p, inputs, options.threads) for name, p in paths.items()}
            expected = model(*inputs)
            for run in runners.values():
                torch.testing.assert_close(run(), expected, rtol=1e-3, atol=1e-4)
            peer, *ours = median_seconds(runners, options.rounds, clock).values()
            ratios = " | ".join(f"{each / peer:.2f}" for each in ours)
            print(f"| {kind}, {width} | {peer * 1e3:.1f} ms | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
