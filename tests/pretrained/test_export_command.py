"""The command: what it prints, what it refuses, and what it leaves in the folder."""

import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import huggingface_hub
import opweave
import pytest
import torch
from opweave.__main__ import main
from tiny_models import TEXT, assert_steps_match, llama, saved


def contents(folder="out"):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def refusal(capsys):
    """Runs a command that must fail and leave an earlier export whole, and gives its message."""
    Path("out").mkdir()
    for name in ("model.onnx", "config.json"):
        Path("out", name).write_text("earlier")
    before = contents()

    def run(*words, status=2):
        capsys.readouterr()
        assert main(["export", "-o", "out", *words]) == status
        assert contents() == before
        message = capsys.readouterr().err
        assert message.startswith("error: ") and (status != 2 or message.count("\n") == 1)
        return message

    return run


def test_it_ends_with_files_sizes_the_error_and_code(capsys):
    llama()
    assert main(["export", "source", "-o", "new/out", "--opset", "17"]) == 0
    said = capsys.readouterr().out
    for part in ("verifying", "new/out/model.onnx", " kB", "largest error", "InferenceSession"):
        assert part in said
    assert sorted(os.listdir("new/out")) == [
        *("config.json", "genai_config.json", "generation_config.json", "model.onnx"),
        *("tokenizer.json", "tokenizer_config.json"),
    ]


def test_unknown_tasks_axes_and_folders(refusal):
    llama()
    assert "choose from" in refusal("source", "--task", "poetry")
    assert "give --task, from text-generation" in refusal("source", "--task", "object-detection")
    assert "lacks weights" in refusal("source", "--task", "token-classification")
    assert "this model has batch_size" in refusal("source", "--fix-axis", "height=3")
    assert "not a folder" in refusal("./elsewhere")
    assert "no config.json" in refusal(".")


def test_damaged_files(refusal):
    llama()
    checkpoint = Path("source/model.safetensors")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert "cannot load source" in refusal("source")
    Path("source/config.json").write_text("{")
    assert "config.json" in refusal("source")


@pytest.mark.parametrize("extra", ["transformers", "timm", "sentence-transformers"])
def test_a_missing_extra(extra, refusal, monkeypatch):
    saved("", "bert", **TEXT)
    Path("source/modules.json").write_text('[{"type": "sentence_transformers.Pooling"}]')
    if extra == "timm":
        Path("source/config.json").write_text('{"pretrained_cfg": {}}')
    monkeypatch.setitem(sys.modules, extra.replace("-", "_"), None)
    assert f"pip install 'opweave[{extra}]'" in refusal("source")


def test_an_unknown_name_and_no_network(refusal, monkeypatch, tmp_path):
    class EmptyHub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", tmp_path / "cache")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(
            huggingface_hub.constants, "ENDPOINT", f"http://127.0.0.1:{hub.server_port}"
        )
        try:
            assert "check the spelling" in refusal("nobody/nothing")
            monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
            assert "the network, or give a folder" in refusal("nobody/nothing")
        finally:
            hub.shutdown()


def test_code_from_the_repository_runs_only_if_trusted(refusal, tmp_path):
    llama()
    Path("source/own.py").write_text(
        "import pathlib, transformers\n"
        f"pathlib.Path({str(tmp_path / 'ran')!r}).touch()\n"
        "class Config(transformers.LlamaConfig): model_type = 'own'\n"
        "class Model(transformers.LlamaForCausalLM): config_class = Config\n"
    )
    config = json.loads(Path("source/config.json").read_text())
    config |= {"model_type": "own", "architectures": ["Model"]}
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    Path("source/config.json").write_text(json.dumps(config))
    assert "--trust-remote-code" in refusal("source")
    assert not Path("ran").exists()
    command = [sys.executable, "-m", "opweave", "export", "source", "-o", "out"]
    environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")}
    subprocess.run([*command, "--trust-remote-code"], check=True, env=environment)
    assert Path("ran").exists()


def test_a_pickle_is_read_as_weights_only(refusal):
    class Intruder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    model = llama()
    Path("source/model.safetensors").unlink()
    torch.save(model.state_dict() | {"more": Intruder()}, "source/pytorch_model.bin")
    assert "more than weights" in refusal("source")
    assert not Path("ran").exists()
    torch.save(model.state_dict(), "source/pytorch_model.bin")
    opweave.export_pretrained("source", "out")
    assert_steps_match(model, "out/model.onnx")


def test_a_model_that_fails_verification_is_not_written(refusal):
    llama()
    Path("faulty").mkdir()
    Path("faulty/plugin.yaml").write_text(
        "format: 1\nname: faulty\nversion: 1.0.0\nops: [{op: aten::silu, formula: relu(self)}]"
    )
    assert "'logits' is not PyTorch's" in refusal("source", "--plugin", "faulty", status=1)
    assert opweave.export_pretrained("source", "out", plugins=["faulty"], verify=False).files


def test_other_files_in_the_folder_stay_right():
    first = llama()
    opweave.export_pretrained("source", "out", external_data=True)
    os.rename("out/model.onnx", "out/first.onnx")
    second = llama(num_hidden_layers=1)
    files = opweave.export_pretrained("source", "out", external_data=True).files
    assert Path("out/model.onnx.1.data") in files and Path("out/model.onnx.data") not in files
    assert_steps_match(first, "out/first.onnx")
    assert_steps_match(second, "out/model.onnx")
    saved("", "bert", folder="encoder", **TEXT)
    opweave.export_pretrained("encoder", "out")
    assert not {"genai_config.json", "model.onnx.1.data"} & set(os.listdir("out"))


def test_no_checkpoint_loses_its_config():
    llama()
    before = contents("source")
    opweave.export_pretrained("source", "source")
    assert before.items() < contents("source").items()
    saved("", "bert", folder="encoder", **TEXT)
    with pytest.raises(opweave.UsageError, match="holds another checkpoint"):
        opweave.export_pretrained("encoder", "source")


def test_a_checkpoint_in_shards_of_bfloat16_is_widened_piece_by_piece():
    model = llama(hidden_size=256, intermediate_size=512)
    for weight in model.parameters():
        weight.data = (weight.data / 4).bfloat16()
    model.save_pretrained("shards", max_shard_size="500KB")
    for weight in model.parameters():
        weight.data = weight.data.float()
    opweave.export_pretrained("shards", "out")
    assert_steps_match(model, "out/model.onnx")
