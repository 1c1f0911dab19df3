"""Archives as users really have them, files that went wrong, and writes that fail."""

import collections
import contextlib
import dataclasses
import gzip
import io
import json
import os
import random
import resource
import runpy
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import onnx
import pytest
import safetensors.torch
import torch
from kit import assert_matches, capture, check, convert, dims, opweave, refusal, save
from torch import nn
from torch.export.pt2_archive._package import package_pt2
from torch.testing._internal.two_tensor import TwoTensor

ARCHIVES = Path(__file__).parent / "fixtures" / "archives"
X = torch.linspace(-3, 3, 128).reshape(2, 64)
EXPORT_LARGE = "import opweave, torch; opweave.export(torch.export.load('large.pt2'), (), 'm.onnx')"


@pytest.fixture(scope="module")
def saved():
    net = nn.Sequential(nn.Linear(64, 300), nn.ReLU(), nn.Linear(300, 3))
    archive = io.BytesIO()
    torch.export.save(capture(net, X), archive)
    return net, archive.getvalue()


@pytest.fixture
def model(saved):
    Path("m.pt2").write_bytes(saved[1])
    return saved[0]


def entries():
    with zipfile.ZipFile("m.pt2") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(contents, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile("m.pt2", "w", compression) as archive:
        for name, data in contents.items():
            archive.writestr(name, data)


def edit_json(ending, change):
    contents = entries()
    (name,) = (name for name in contents if name.endswith(ending))
    document = json.loads(contents[name])
    change(document)
    repack({**contents, name: json.dumps(document)})


def outputs():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.name != "m.pt2"}


@pytest.mark.parametrize("version", ["2.6", "2.7", "2.8", "2.14"])
def test_archives_of_other_torch_versions(version):
    Path("m.pt2").write_bytes((ARCHIVES / f"torch-{version}.pt2").read_bytes())
    sample = runpy.run_path(ARCHIVES / "remake.py")["Sample"]()
    for _ in range(2):
        assert [output.name for output in convert().graph.output] == ["masked", "flat"]
        for x in torch.rand(5, 4) + 9, torch.rand(2, 4) - 9:
            assert_matches(sample, x)
        repack(entries(), zipfile.ZIP_DEFLATED)


def test_a_large_compressed_entry_goes_through_a_temporary_file():
    save(nn.Linear(1024, 1500), torch.ones(1, 2, 1024))
    convert()
    before = outputs()
    repack(entries(), zipfile.ZIP_DEFLATED)
    convert(TMPDIR=".")
    assert outputs() == before
    assert "set TMPDIR" in refusal(status=2, TMPDIR="missing")
    assert outputs() == before


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_a_repacked_archive_gives_the_same_bytes(model, separator):
    convert()
    before = outputs()
    moved = {f"modèle (2)/{name}": data for name, data in reversed(entries().items())}
    litter = {
        "modèle (2)/": b"",
        "modèle (2)/archive/models/._model.json": b"\0\5",
        "__MACOSX/archive/archive_format": b"\0\5",
    }
    contents = {name.replace("/", separator): data for name, data in (litter | moved).items()}
    repack(contents, zipfile.ZIP_DEFLATED)
    convert()
    assert outputs() == before
    assert os.getcwd().encode() not in before["m.onnx"]
    assert_matches(model, X)


@pytest.mark.parametrize("external", ["always", "never"])
def test_weights_that_are_views_empty_or_rare(external):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            pool = torch.randn(200, 40)
            self.turned, self.stepped = nn.Parameter(pool[:64].t()), nn.Parameter(pool[7:135:2, 3])
            self.register_buffer("spread", torch.randn(1).expand(40), persistent=False)
            self.register_buffer("nothing", torch.empty(0, 40))
            self.register_buffer("phase", torch.randn(3, 40, dtype=torch.complex64)[1])
            self.register_buffer("tiny", torch.randn(40).to(torch.float8_e4m3fn))

        def forward(self, x):
            y = nn.functional.linear(x * self.stepped, self.turned, self.spread)
            return torch.cat([y, self.nothing]) * self.tiny.float(), y * self.phase

    check(Net(), X, flags=["--external-data", external])
    assert Path("m.onnx.data").exists() == (external == "always")


def test_outputs_are_named_after_keys_and_fields():
    pair = collections.namedtuple("Pair", "low high")
    result = dataclasses.make_dataclass("Result", ["logits", "absent", "bounds"])
    torch.utils._pytree._register_namedtuple(pair, serialized_type_name="test_files.Pair")
    torch.export.register_dataclass(result, serialized_type_name="test_files.Result")
    save(lambda x: {"head": result(x + 1, None, pair(x - 1, x * 2)), "steps": [x * 3, x * 4]}, X)
    names = ["head_logits", "head_bounds_low", "head_bounds_high", "steps_0", "steps_1"]
    assert [output.name for output in convert().graph.output] == names


def test_an_input_size_that_is_only_an_expression():
    class Pairs(nn.Module):
        def forward(self, x):
            return x.reshape(-1, 2).sum(1)

    shapes = ({0: 2 * torch.export.Dim("half")},)
    torch.export.save(torch.export.export(Pairs(), (X[0],), dynamic_shapes=shapes), "m.pt2")
    assert isinstance(dims(convert().graph.input[0])[0], str)
    assert_matches(Pairs(), torch.randn(10))


def test_inputs_that_pytorch_merged_are_warned_of():
    loss = nn.L1Loss()
    torch.export.save(torch.export.export(loss, (X, X)), "m.pt2")
    assert "never reads its input 'input'" in opweave("check", "m.pt2")
    save(loss, X, X.clone())
    assert "warning" not in opweave("check", "m.pt2")


def test_one_of_several_models_is_chosen():
    nets = {"encoder": nn.Linear(64, 2), "decoder": nn.Linear(64, 5)}
    package_pt2("m.pt2", exported_programs={name: capture(net, X) for name, net in nets.items()})
    assert "--model among: decoder, encoder" in refusal(status=2)
    assert "no model named 'other'" in refusal("--model", "other", status=2)
    for name, net in nets.items():
        convert("--model", name)
        assert_matches(net, X)


def save_without_data(net):
    with torch.device("meta"):
        save(nn.Linear(64, 3), X.to("meta"))


def save_subclass(net):
    linear = nn.Linear(64, 3)
    linear.bias = nn.Parameter(TwoTensor(torch.ones(3), torch.ones(3)))
    save(linear, X)


def save_onnx(net):
    onnx.save(convert(), "m.pt2", format="protobuf")


def write(data):
    Path("m.pt2").write_bytes(data)


def without(part):
    return {name: data for name, data in entries().items() if part not in name}


def save_old_checkpoint(net):
    torch.save(net.state_dict(), "m.pt2", _use_new_zipfile_serialization=False)


WRONG_FILES = {
    "state_dict": lambda net: torch.save(net.state_dict(), "m.pt2"),
    "torch.save": save_old_checkpoint,
    "python -m opweave convert m.pt2": lambda net: torch.jit.save(torch.jit.script(net), "m.pt2"),
    "safetensors": lambda net: safetensors.torch.save_file(net.state_dict(), "m.pt2"),
    "ONNX model": save_onnx,
    "git lfs pull": lambda net: write(b"version https://git-lfs.github.com/spec/v1\r\n"),
    "web page": lambda net: write(b"\n<!DOCTYPE html>"),
    "compressed": lambda net: write(gzip.compress(b"PK")),
    "empty": lambda net: write(b""),
    "cut short": lambda net: os.truncate("m.pt2", 5000),
    ".pt2 file inside": lambda net: repack({"model.pt2": b"PK"}),
    "AOTInductor": lambda net: repack({**without("models/"), "archive/data/aotinductor/m.so": b""}),
    "weight '0.bias'": lambda net: repack(without("weight_1")),
    "meta device": save_without_data,
    "tensor subclass": save_subclass,
    "schema version 9": lambda net: edit_json(
        "models/model.json", lambda program: program["schema_version"].update(major=9)
    ),
}


@pytest.mark.parametrize("cause", WRONG_FILES)
def test_a_wrong_file_is_named_with_a_way_out(model, cause):
    if cause.startswith("python") and not hasattr(torch.jit, "save"):
        pytest.skip("this torch has no TorchScript")
    WRONG_FILES[cause](model)
    said = refusal(status=2)
    assert cause in said and "m.pt2" in said and "help:" in said


@pytest.mark.parametrize(
    "field, value",
    [
        ("storage_offset", {"as_int": 1}),
        ("storage_offset", {"as_int": -1}),
        ("strides", [{"as_int": 2**62}, {"as_int": 1}]),
        ("strides", [{"as_int": 1}]),
        ("sizes", [{"as_int": 2**40}, {"as_int": 2**40}]),
    ],
)
def test_a_weight_outside_its_storage_is_refused(model, field, value):
    edit_json(
        "weights_config.json",
        lambda c: c["config"]["0.weight"]["tensor_meta"].update({field: value}),
    )
    assert "'0.weight'" in refusal(status=2)


def test_limits_are_named(model):
    contents = entries()
    repack({**contents, "archive/models/model.json": b"[" * 10**6 + b"]" * 10**6})
    assert "limit of 256 levels" in refusal(status=2)

    repack(contents)
    edit_json(
        "models/model.json",
        lambda program: program["graph_module"]["graph"]["tensor_values"]["relu"].update(
            sizes=[{"as_int": 1}] * 65
        ),
    )
    assert "rank 65" in refusal(status=2)

    repack(contents, zipfile.ZIP_DEFLATED)
    with zipfile.ZipFile("m.pt2", "a") as archive:
        archive.writestr("archive/extra/note", b"")
        archive.getinfo("archive/models/model.json").file_size = 2**30
    assert "unpacks to more than" in refusal(status=2)


def test_a_damaged_archive_never_gives_another_model(model):
    convert()
    whole, good = Path("m.pt2").read_bytes(), outputs()
    directory = whole.index(b"PK\1\2", whole.rindex(b"PK\3\4"))
    pick = random.Random(0)
    places = pick.sample(range(directory), 10) + pick.sample(range(directory, len(whole)), 20)
    for at in places:
        write(whole[:at] + bytes([whole[at] ^ 1 << pick.randrange(8)]) + whole[at + 1 :])
        done = subprocess.run(["opweave", "convert", "m.pt2", "-o", "m.onnx"], capture_output=True)
        assert done.returncode in (0, 2)
        assert outputs() == good


def test_damage_is_found_in_weights_that_are_folded_away():
    net = nn.Sequential(nn.Linear(64, 3), nn.BatchNorm1d(3)).eval()
    net[1].running_var.uniform_(1, 2)
    save(net, X)
    variance = net[1].running_var.numpy().tobytes()
    write(Path("m.pt2").read_bytes().replace(variance, variance[4:] + variance[:4]))
    assert "CRC" in refusal(status=2)
    assert not outputs()


@pytest.mark.parametrize("external", ["always", "never"])
def test_a_failed_write_keeps_the_earlier_output(model, external):
    convert("--external-data", "always")
    before = outputs()
    done = subprocess.run(
        ["opweave", "convert", "m.pt2", "-o", "m.onnx", "--opset=17", "--external-data", external],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "ulimit" in done.stderr
    assert outputs() == before


def is_writing(process):
    with contextlib.suppress(FileNotFoundError):
        files = map(os.readlink, Path(f"/proc/{process.pid}/fd").iterdir())
        return any(name.startswith(f"{os.getcwd()}/") and ".pt2" not in name for name in files)


@pytest.mark.filterwarnings("ignore:No complete tensor")
@pytest.mark.parametrize(
    ("command", "stop"),
    [
        (["opweave", "convert", "large.pt2", "-o", "m.onnx"], signal.SIGINT),
        (["opweave", "convert", "large.pt2", "-o", "m.onnx"], signal.SIGTERM),
        ([sys.executable, "-c", EXPORT_LARGE], signal.SIGINT),
    ],
)
def test_a_signal_while_writing_keeps_the_earlier_output(model, command, stop):
    convert()
    # Small in the archive, but a gigabyte when it is written.
    large = nn.Embedding.from_pretrained(torch.ones(1, 1024).expand(1 << 18, -1))
    torch.export.save(capture(large, torch.tensor([0])), "large.pt2")
    before = outputs()
    # A shell makes its background jobs ignore SIGINT.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not is_writing(process):
            time.sleep(0.002)
        process.send_signal(stop)
    assert process.returncode == -stop
    assert outputs() == before


def test_outputs_that_are_no_plain_files(model):
    expected = convert().SerializeToString()
    os.mkdir("folder")
    assert "folder" in opweave("convert", "m.pt2", "-o", "missing/m.onnx", status=2)

    os.symlink("folder/real.onnx", "link.onnx")
    Path("folder/real.onnx").touch(0o600)
    opweave("convert", "m.pt2", "-o", "link.onnx")
    assert Path("link.onnx").is_symlink() and Path("link.onnx").stat().st_mode & 0o777 == 0o600
    assert onnx.load("folder/real.onnx").SerializeToString() == expected

    os.mkfifo("pipe.onnx")
    with subprocess.Popen(["opweave", "convert", "m.pt2", "-o", "pipe.onnx"]):
        assert onnx.load("pipe.onnx").SerializeToString() == expected


@pytest.mark.parametrize("name", ["m.onnx", "m.onnx.data"])
def test_the_input_is_never_overwritten(model, name):
    convert()
    os.replace("m.pt2", name)
    before = outputs()
    opweave("convert", name, "-o", "m.onnx", "--external-data", "always", status=2)
    assert outputs() == before
