"""Where a model and its weights go: beside other models, through links, and into pipes."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import onnx
import pytest
import torch
from kit import assert_matches, convert, open_sessions, opweave, save
from torch import nn

X = torch.linspace(-3, 3, 128).reshape(2, 64)
CONVERT = ["opweave", "convert", "m.pt2"]
EXTERNAL = "--external-data=always"


def export(path="m.onnx", flag=EXTERNAL):
    """Write a net with weights of its own."""
    net = nn.Linear(64, 64)
    save(net, X)
    opweave("convert", "m.pt2", "-o", path, flag)
    return net


def assert_holds(path, net):
    assert_matches(net, X, sessions=open_sessions(path))


def files(folder="."):
    return sorted(set(os.listdir(folder)) - {"m.pt2"})


@pytest.mark.parametrize("keep", [os.rename, shutil.copy, os.link])
def test_a_model_under_another_name_keeps_its_weights(keep):
    older = export()
    keep("m.onnx", "backup")
    for _ in range(2):
        assert_holds("m.onnx", export())
        assert files() == ["backup", "m.onnx", "m.onnx.1.data", "m.onnx.data"]
    export(flag="--external-data=never")
    assert files() == ["backup", "m.onnx", "m.onnx.data"]
    assert_holds("backup", older)


def test_an_inline_model_leaves_the_data_of_a_copy():
    older = export()
    shutil.copy("m.onnx", "v1.onnx")
    export(flag="--external-data=never")
    assert_holds("v1.onnx", older)


def test_a_model_whose_data_was_renamed_too_gets_no_other():
    export()
    os.rename("m.onnx", "v1.onnx")
    os.rename("m.onnx.data", "v1.onnx.data")
    export()
    assert not Path("m.onnx.data").exists()


def test_data_that_no_other_model_uses_is_replaced():
    export()
    os.rename("m.onnx", "v1.onnx")
    export()
    os.remove("v1.onnx")
    os.symlink("m.onnx", "latest.onnx")
    assert_holds("latest.onnx", export())
    assert files() == ["latest.onnx", "m.onnx", "m.onnx.data"]


def test_a_killed_run_leaves_no_model_beside_other_weights():
    """A preloaded library kills the command at each of its renames in turn."""
    Path("kill.c").write_text("""
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        int rename(const char* from, const char* to) {
          static int done;
          if (done++ == atoi(getenv("RENAMES"))) raise(SIGKILL);
          return renameat(AT_FDCWD, from, AT_FDCWD, to);
        }""")
    subprocess.run(["gcc", "-shared", "-fPIC", "kill.c", "-o", "kill.so"], check=True)
    os.mkdir("0")
    older = export("0/m.onnx")
    newer = nn.Linear(64, 64)
    save(newer, X)
    for renames in range(1, 5):
        shutil.copytree("0", str(renames))
    for renames in range(5):
        path = f"{renames}/m.onnx"
        env = {**os.environ, "LD_PRELOAD": os.path.abspath("kill.so"), "RENAMES": str(renames)}
        done = subprocess.run([*CONVERT, "-o", path, EXTERNAL], env=env)
        assert done.returncode == (0 if renames == 4 else -signal.SIGKILL)
        if os.path.exists(path):
            assert_holds(path, newer if renames == 4 else older)
        else:
            assert len(files(str(renames))) == 4


@pytest.mark.parametrize("is_dangling", [False, True])
def test_weights_follow_a_link_and_load_through_it(is_dangling):
    os.mkdir("store")
    if not is_dangling:
        export("store/real.onnx")
    os.symlink("store/real.onnx", "m.onnx")
    net = export()
    assert_holds("store/real.onnx", net)
    assert_holds("m.onnx", net)
    onnx.load("store/real.onnx")
    assert_holds("m.onnx", export("store/real.onnx"))
    export(flag="--external-data=never")
    assert (files(), files("store")) == (["m.onnx", "store"], ["real.onnx"])


@pytest.mark.parametrize("name", ["v1..onnx", "v1...", "#1.onnx", "linked.onnx"])
def test_onnx_loads_the_data_under_any_name(name):
    Path("blob").write_text("kept")
    os.symlink("blob", "linked.onnx.data")
    assert_holds(name, export(name))
    assert max(len(each.raw_data) for each in onnx.load(name).graph.initializer) == 64 * 64 * 4
    assert Path("blob").read_text() == "kept"


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_gets_the_model_alone(name):
    export()
    convert()
    expected = Path("m.onnx").read_bytes()
    done = subprocess.run([*CONVERT, "-o", name], capture_output=True, check=True)
    assert done.stdout == expected and b"wrote" in done.stderr
    Path("log").write_bytes(b"earlier")
    with open("log", "ab") as log:
        subprocess.run([*CONVERT, "-o", name], stdout=log, check=True)
    assert Path("log").read_bytes() == b"earlier" + expected
    assert "ordinary files" in opweave("convert", "m.pt2", "-o", name, EXTERNAL, status=2)


@pytest.mark.parametrize("has_reader", [False, True])
def test_sigterm_ends_a_wait_on_a_pipe(has_reader):
    save(nn.Linear(64, 2000), X)
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK) if has_reader else None
    process = subprocess.Popen([*CONVERT, "-o", "pipe"])
    try:
        time.sleep(0.5)
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM
    finally:
        process.kill()
        if has_reader:
            os.close(reader)


@pytest.mark.parametrize("words", ["ops --json", "ops relu", "plugin list", "--help", "--version"])
def test_a_listing_that_cannot_be_written_is_an_error(words):
    with open("/dev/full", "w") as full:
        done = subprocess.run(["opweave", *words.split()], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"cannot write" in done.stderr
