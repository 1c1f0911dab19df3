"""Time opweave beside both of PyTorch's exporters and cp, and rewrite the figures in the docs.

Run it as `./dev bench`, on a quiet machine.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import onnx
import opweave
import torch
import torchvision
import transformers

DOCS = Path(__file__).resolve().parents[2] / "docs"
DYNAMIC = torch.export.Dim.DYNAMIC
OPSET = 20


class Text(torch.nn.Module):
    def __init__(self, kind, head, **sizes):
        super().__init__()
        self.model = head.from_config(
            transformers.AutoConfig.for_model(kind, use_cache=False, **sizes)
        )

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask)[0]


def tokens():
    return torch.randint(500, (2, 12)), torch.ones(2, 12, dtype=torch.int64)


def subjects():
    for name, title in (
        ("resnet18", "ResNet-18"),
        ("densenet121", "DenseNet-121"),
        ("swin_t", "Swin-T"),
    ):
        yield (
            title,
            torchvision.models.get_model(name),
            (torch.randn(2, 3, 224, 224),),
            ({0: DYNAMIC},),
        )
    sizes = {
        "hidden_size": 256,
        "intermediate_size": 512,
        "num_attention_heads": 4,
        "num_hidden_layers": 12,
        "vocab_size": 512,
    }
    shapes = ({0: DYNAMIC, 1: DYNAMIC},) * 2
    yield "BERT", Text("bert", transformers.AutoModel, **sizes), tokens(), shapes
    yield "Llama", Text("llama", transformers.AutoModelForCausalLM, **sizes), tokens(), shapes


def seconds(work, runs):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(*words):
    return subprocess.run(words, check=True, capture_output=True).stdout


def node_count(path):
    return len(onnx.load(path, load_external_data=False).graph.node)


def measure(model, args, shapes, runs):
    """For each way in, the seconds that the peer takes and those that we take."""

    def exporting(export, subject, **options):
        return seconds(
            lambda: export(subject, args, "m.onnx", opset_version=OPSET, verbose=False, **options),
            runs,
        )

    program = torch.export.export(model, args, dynamic_shapes=shapes)
    torch.export.save(program, "m.pt2")
    command = seconds(lambda: run("opweave", "convert", "m.pt2", "--opset", str(OPSET)), 7)
    nodes = node_count("m.onnx")
    converted = exporting(torch.onnx.export, program), command
    counts = node_count("m.onnx"), nodes
    both = torch.onnx.export, opweave.export
    exported = [exporting(export, model, dynamic_shapes=shapes) for export in both]
    traced = [exporting(export, model, dynamo=False) for export in both]
    return converted, exported, traced, counts


def measure_weights():
    sizes = {
        "hidden_size": 2048,
        "intermediate_size": 5504,
        "num_attention_heads": 16,
        "num_hidden_layers": 9,
    }
    model = Text("llama", transformers.AutoModelForCausalLM, **sizes).eval()
    torch.export.save(torch.export.export(model, tokens()), "large.pt2")
    del model
    convert = "opweave", "convert", "large.pt2"
    pairs = [
        (
            seconds(lambda: run(*convert), 1),
            seconds(lambda: run("cp", "--reflink=never", "large.pt2", "copy.pt2"), 1),
        )
        for _ in range(5)
    ]
    # A child's peak starts from its parent's size, so a small parent measures it.
    script = (
        "import os, sys; child = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "print(os.wait4(child, 0)[2].ru_maxrss)"
    )
    peak = int(run(sys.executable, "-S", "-c", script, *convert).split()[-1]) / 1024
    ratio = statistics.median(ours / copy for ours, copy in pairs)
    size = os.path.getsize("large.pt2") / 1e9
    return f"A {size:.1f} GB Llama takes {ratio:.2f} times as long as `cp`, and {peak:.0f} MB."


def table(results):
    lines = [
        "| Model | From a saved program | From a module | With `dynamo=False` | Nodes |",
        "| --- | --- | --- | --- | --- |",
    ]
    for name, (*timings, (theirs, ours)) in results.items():
        cells = [
            f"{peer:.2f} s / {own:.3f} s = **{peer / own:.{0 if peer > 20 * own else 1}f}**"
            for peer, own in timings
        ]
        lines.append(f"| {name} | {' | '.join(cells)} | {theirs} / {ours} |")
    return "\n".join(lines)


def chart(results):
    ratios = {name: peer / own for name, ((peer, own), *_) in results.items()}
    scale = 420 / max(ratios.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{50 + 30 * len(ratios)}"',
        ' font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="24" font-weight="bold">Times faster from a saved program</text>',
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        y, width = 40 + 30 * row, round(ratio * scale)
        parts.append(f'<text x="115" y="{y + 15}" text-anchor="end">{name}</text>')
        parts.append(f'<rect x="125" y="{y}" width="{width}" height="20" fill="#2f6fb0"/>')
        parts.append(f'<text x="{133 + width}" y="{y + 15}">{ratio:.0f}</text>')
    return "\n".join([*parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each export from Python")
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(torch.nn.Linear(2, 2).eval(), (torch.ones(2),), None, 1)  # loads every exporter
        results = {
            name: measure(model.eval(), args, shapes, runs)
            for name, model, args, shapes in subjects()
        }
        method = f"Runs of each export from Python: {runs}. Runs of the command: 7."
        figures = f"{table(results)}\n\n{method}\n\n{measure_weights()}"
    print(figures)
    page = DOCS / "performance.md"
    block = f"<!-- bench -->\n{figures}\n<!-- end -->"
    page.write_text(re.sub("<!-- bench -->.*?<!-- end -->", block, page.read_text(), flags=re.S))
    (DOCS / "performance.svg").write_text(chart(results))


if __name__ == "__main__":
    main()
