"""Imports and includes run one way: down the layers, and never in a circle."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python" / "opweave"

# From the bottom up. A folder or file may use itself, and those on earlier lines.
PYTHON_LAYERS = """
    _core
    errors
    _installation _torch
    _rewrite _runtime _translations
    _frontend builder
    _exported _script
    _direct
    _conversion
    _verification
    _export
    _pretrained
    __init__
    __main__ testing
"""

CORE_LAYERS = """
    text
    diagnostics
    system
    tensor
    graph
    onnx
    evaluate registry write
    build read
    optimize
    emit finish
    lower
    fit mutation
    control
    session
    script
    replay
    convert
    cli
"""
# They read what PyTorch wrote, which names ops.
FRONT_ENDS = ("read/", "replay/", "script/")


def cpp_files(folder):
    paths = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".cpp", ".hpp")]
    return {path.relative_to(ROOT / folder).as_posix(): path.read_text() for path in paths}


def core_includes():
    include = re.compile(r'#include "(?:core/)?(.*pp)"')
    return {file: set(include.findall(text)) for file, text in cpp_files("core").items()}


def python_files():
    paths = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]
    return {
        path.relative_to(PACKAGE).with_suffix("").as_posix(): ast.parse(path.read_text())
        for path in paths
    }


def imported_names(tree):
    """In full, and wherever in the file the import stands."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def python_imports():
    files = python_files()

    def file_of(parts):
        starts = ("/".join(parts[:count]) for count in range(len(parts), 0, -1))
        return next((start for start in starts if start in files), "__init__")

    return {
        file: {
            file_of(name.split(".")[1:])
            for name in imported_names(tree)
            if name.split(".")[0] == "opweave"
        }
        for file, tree in files.items()
    }


# For each body of code: its layers, and a function that gives the files that each file uses.
CODE = {"python": (PYTHON_LAYERS, python_imports), "core": (CORE_LAYERS, core_includes)}


@pytest.mark.parametrize("code", CODE)
def test_files_use_only_lower_layers(code):
    layers, find_uses = CODE[code]
    heights = {part: i for i, line in enumerate(layers.splitlines()) for part in line.split()}

    def part_of(file):
        parts = [part for part in heights if f"{file}/".startswith(f"{part}/")]
        assert parts, f"{file} is in no layer"
        return max(parts, key=len)

    uses = find_uses()
    assert {part_of(file) for file in uses} == heights.keys()
    upward = [
        f"{file} uses {used}"
        for file in uses
        for used in uses[file]
        if part_of(used) != part_of(file) and heights[part_of(used)] >= heights[part_of(file)]
    ]
    assert upward == []


@pytest.mark.parametrize("code", CODE)
def test_no_files_use_each_other(code):
    uses = CODE[code][1]()
    assert set(graphlib.TopologicalSorter(uses).static_order()) == uses.keys()


def test_a_plugin_includes_only_the_sdk_and_its_own_files():
    for file, text in cpp_files("plugins").items():
        for name in re.findall(r'#include "(.*)"', text):
            assert "/" not in name and (ROOT / "plugins" / file).with_name(name).exists(), file


def test_the_core_names_no_op_of_atens():
    named = [
        file
        for file, text in cpp_files("core").items()
        if not file.startswith(FRONT_ENDS) and re.search(r'"aten::\w', re.sub("//.*", "", text))
    ]
    assert named == []


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_one_module_has_the_private_names_of_torch():
    files = python_files()
    del files["_torch/private"]
    nodes = [(file, node) for file, tree in files.items() for node in ast.walk(tree)]
    ours = {node.name for _, node in nodes if isinstance(node, ast.FunctionDef)}
    ours |= {
        node.attr
        for _, node in nodes
        if isinstance(node, ast.Attribute) and ast.unparse(node).startswith("self._")
        if isinstance(node.ctx, ast.Store)
    }
    attributes = [
        (file, node.attr)
        for file, node in nodes
        if isinstance(node, ast.Attribute) and is_private(node.attr) and node.attr not in ours
    ]
    imports = [
        (file, name)
        for file, tree in files.items()
        for name in imported_names(tree)
        if name.startswith("torch.") and any(map(is_private, name.split(".")))
    ]
    assert attributes + imports == []
