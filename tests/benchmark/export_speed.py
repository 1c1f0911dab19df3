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
from importlib.metadata import version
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


def exporting(export, subject, args, runs, **options):
    return seconds(
        lambda: export(subject, args, "m.onnx", opset_version=OPSET, verbose=False, **options), runs
    )


def measure_module(model, args, runs, **options):
    both = torch.onnx.export, opweave.export
    return [exporting(export, model, args, runs, **options) for export in both]


def measure(model, args, shapes, runs):
    """For each way in, the seconds that the peer takes and those that we take."""
    program = torch.export.export(model, args, dynamic_shapes=shapes)
    torch.export.save(program, "m.pt2")
    command = seconds(lambda: run("opweave", "convert", "m.pt2", "--opset", str(OPSET)), 7)
    nodes = node_count("m.onnx")
    converted = exporting(torch.onnx.export, program, args, runs), command
    counts = node_count("m.onnx"), nodes
    return converted, measure_module(model, args, runs, dynamic_shapes=shapes), counts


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


def cell(peer, own):
    return f"{peer:.2f} s / {own:.3f} s = **{peer / own:.{0 if peer > 20 * own else 1}f}**"


def table(*rows):
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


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


def publish(name, *paragraphs):
    text = "\n\n".join(paragraphs)
    print(text)
    page = DOCS / "performance.md"
    block = f"<!-- {name} -->\n{text}\n<!-- end -->"
    page.write_text(re.sub(f"(?s)<!-- {name} -->.*?<!-- end -->", block, page.read_text()))


def compare_with_tracer(runs):
    measure_module(torch.nn.Linear(2, 2).eval(), (torch.ones(2),), 1, dynamo=False)
    rows = [
        (name, cell(*measure_module(model.eval(), args, runs, dynamo=False)))
        for name, model, args, _ in subjects()
    ]
    publish("traced", table(("Model", f"With `dynamo=False`, torch {version('torch')}"), *rows))


def compare_with_default(runs):
    measure(torch.nn.Linear(2, 2).eval(), (torch.ones(2),), None, 1)  # loads every exporter
    results = {
        name: measure(model.eval(), args, shapes, runs) for name, model, args, shapes in subjects()
    }
    rows = [
        (name, cell(*converted), cell(*exported), f"{theirs} / {ours}")
        for name, (converted, exported, (theirs, ours)) in results.items()
    ]
    publish(
        "bench",
        table(("Model", "From a saved program", "From a module", "Nodes"), *rows),
        f"With torch {version('torch')} and onnxscript {version('onnxscript')}. "
        f"Runs of each export from Python: {runs}. Runs of the command: 7.",
        measure_weights(),
    )
    (DOCS / "performance.svg").write_text(chart(results))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each export from Python")
    parser.add_argument("--traced", action="store_true", help="beside the TorchScript exporter")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        (compare_with_tracer if options.traced else compare_with_default)(options.runs)


if __name__ == "__main__":
    main()
