"""Libraries built without our build system, by other compilers and against released headers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from acme_ops import HALVE, X, halve, swish
from kit import Fn, assert_matches, convert, op_types, opweave, refusal, save, write_plugin
from torch import nn

SOURCES = Path(__file__).parent.parent / "abi"
HEADERS = Path(shutil.which("opweave")).parent.parent / "include"


def build(folder, compiler, source, *flags):
    library = folder / "libacme_ops.so"
    command = [compiler, "-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Werror", *flags]
    subprocess.run([*command, SOURCES / source, "-o", library], check=True)
    return library


@pytest.fixture(scope="module")
def c_library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("c"), "gcc", "plain.c", "-std=c99", f"-I{HEADERS}")


@pytest.fixture(scope="module")
def foreign_library(tmp_path_factory):
    system = shutil.which("g++", path=os.defpath) or shutil.which("clang++", path=os.defpath)
    if not system:
        pytest.skip("the system has no C++ compiler of its own")
    return build(
        tmp_path_factory.mktemp("cpp"), system, "throwing.cpp", "-std=c++20", f"-I{HEADERS}"
    )


def use(library, function):
    rows = f"library: acme_ops\nops: [{{op: acme::halve, function: {function}}}]"
    folder = write_plugin(HALVE + rows)
    shutil.copy(library, folder)
    save(lambda x: halve(halve(x)), X)
    return "--plugin", folder


def test_plain_c(c_library):
    convert(*use(c_library, "halve"))
    assert_matches(lambda x: x / 4, X)


def test_another_compiler(foreign_library):
    convert(*use(foreign_library, "halve"))
    assert_matches(lambda x: x / 4, X)


def test_the_header_of_version_1(tmp_path):
    convert(*use(build(tmp_path, "gcc", "plain.c", f"-I{SOURCES / 'v1'}"), "halve"))
    assert_matches(lambda x: x / 4, X)


def test_a_plugin_for_a_newer_host_is_refused(tmp_path):
    library = build(tmp_path, "gcc", "plain.c", f"-I{HEADERS}", "-DNEEDED_ABI_VERSION=99")
    said = refusal(*use(library, "halve"), status=2)
    assert "'acme' needs ABI version 99" in said and "has ABI version 2" in said


def test_a_library_without_the_symbol(tmp_path):
    library = build(tmp_path, "gcc", "plain.c", f"-I{HEADERS}", "-Dopweave_plugin=other")
    said = refusal(*use(library, "halve"), status=2)
    assert "'acme'" in said and "lacks the symbol 'opweave_plugin'" in said


def test_a_file_that_is_no_library():
    Path("libacme_ops.so").write_text("not a library")
    assert "'acme' does not load" in refusal(*use("libacme_ops.so", "halve"), status=2)


@pytest.mark.parametrize(
    "function, cause",
    [
        ("wrong_handle", "handle"),
        ("stale_handle", "handle"),
        ("null_name", "null pointer"),
        ("open_subgraph", "left a subgraph open"),
        ("halv", "did you mean 'halve'"),
    ],
)
def test_misuse_names_the_plugin_and_the_cause(c_library, function, cause):
    said = refusal(*use(c_library, function), status=2)
    assert "plugin 'acme'" in said and cause in said


@pytest.mark.parametrize(
    "function, reason", [("throws_error", "lost my way"), ("throws_int", "threw")]
)
def test_an_exception_only_declines(foreign_library, function, reason):
    flags = use(foreign_library, function)
    assert reason in refusal(*flags)
    assert op_types(convert(*flags, "--fallback", "aten", "--no-optimize")) == ["ATen", "ATen"]


def test_a_manifest_of_format_1(c_library):
    shutil.copytree(SOURCES / "format1", "frozen")
    shutil.copy(c_library, "frozen")
    opweave("plugin", "check", "frozen")
    steps = Fn(lambda x: -swish(halve(x * x.sigmoid()))), nn.GELU("tanh"), nn.PReLU()
    save(nn.Sequential(*steps), X)
    assert op_types(convert("--target", "./frozen")) == [
        "Silu",
        "Div",
        "Swish",
        "Mul",
        "FastGelu",
        "Leaky",
    ]
