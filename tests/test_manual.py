"""Runs the manual's Python and its commands, and follows its links.

Its manifests and C++ are held by tests/plugins, and installing by tests/test_packaging.py.
"""

import importlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import onnxruntime
import opweave
import pytest
import tiny_models
import torch
import transformers
from acme_ops import SWISH, swish
from kit import OLD_TORCH, Fn, install, write_plugin
from torch import nn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These set up a machine or a folder. `opweave plugin new` is followed in test_examples.py.
SET_UP = ("pip install", "cd ", "cmake ", "pytest", "python run.py")


def plain_model():
    model, x = nn.Sequential(nn.Linear(64, 32), nn.ReLU()).eval(), torch.randn(2, 64)
    shapes = ({0: torch.export.Dim.DYNAMIC},)
    torch.export.save(torch.export.export(model, (x,), dynamic_shapes=shapes), "model.pt2")
    opweave.export(model, (x,), "model.onnx")
    return {"model": model, "x": x, "example": x, "other_x": torch.randn(5, 64)}


class Streaming(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x):
        return self.total.add_(x) * 2


def streaming():
    opweave.export(Streaming().eval(), (torch.ones(3),), "streaming.onnx")
    chunks = dict(zip(("first", "second"), torch.randn(2, 3).numpy(), strict=True))
    return {"session": onnxruntime.InferenceSession("streaming.onnx"), **chunks}


def python_reference():
    write_plugin(SWISH + "ops: [{op: acme::swish, formula: 'x * sigmoid(x * beta)'}]")
    chunks = dict(zip(("chunk", "next_chunk"), torch.randn(2, 3), strict=True))
    custom = {"swish_model": Fn(swish).eval()}
    return {**plain_model(), **chunks, **custom, "streaming_model": Streaming().eval()}


def pretrained():
    """Folders with the names of the hub's models stand in for them."""
    tiny_models.llama(folder="HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = {"d_model": 16, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=50, decoder_start_token_id=0, **sizes)
    for part in transformers.T5ForConditionalGeneration(config), tiny_models.tokenizer():
        part.save_pretrained("google-t5/t5-small")
    return plain_model()


def custom_op():
    install(ROOT / "examples/custom_op")
    shutil.copy(ROOT / "examples/custom_op/run.py", ".")
    subprocess.run([sys.executable, "run.py", "stage"], check=True)
    importlib.invalidate_caches()
    return {}


class ImageAndText(nn.Module):
    def forward(self, image, ids):
        return image.mean((1, 2, 3)) + ids.sum(1)


def scripted():
    if not hasattr(torch.jit, "trace"):
        pytest.skip("this torch has no TorchScript")
    torch.jit.script(ImageAndText()).save("model.pt")
    return plain_model()


# What a page takes its reader to have.
READERS = {
    "README.md": pretrained,
    "plugins.md": custom_op,
    "pretrained.md": pretrained,
    "programs.md": streaming,
    "python.md": python_reference,
    "torchscript.md": scripted,
}


def examples(page):
    return re.findall(r"(?ms)^```(python|sh)\n(.*?)^```", page.read_text())


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[:1] == ["./dev"]:
        assert re.search(rf"(?m)^  {words[1]}\)", (ROOT / "dev").read_text())
    elif words and not line.startswith(SET_UP):
        program = sys.executable if words[0] == "python" else words[0]
        done = subprocess.run([program, *words[1:]], capture_output=True, text=True)
        # `check` is shown on a model that does not fit.
        assert done.returncode <= (words[1] == "check"), f"{line}\n{done.stdout}{done.stderr}"
        assert done.returncode >= 0


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples(page, monkeypatch):
    if OLD_TORCH and "runtime_library()" in "".join(text for _, text in examples(page)):
        pytest.skip("this torch cannot run fallback nodes")
    monkeypatch.setenv("OPWEAVE_PLUGIN_PATH", str(Path("plugins").resolve()))
    monkeypatch.syspath_prepend(Path.cwd())
    names = {"opweave": opweave, "torch": torch, "onnxruntime": onnxruntime}
    names |= READERS.get(page.name, plain_model)()
    for number, (language, text) in enumerate(examples(page)):
        if language == "sh":
            for line in text.splitlines():
                run_command(line)
        else:
            script = Path(f"example_{number}.py").resolve()
            script.write_text(text)
            names = runpy.run_path(str(script), names)


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "code", page.read_text())
    for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
