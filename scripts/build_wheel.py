"""Build the wheels into dist/, and try them in a plain venv of each Python that is named."""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "wheel"
DIST = ROOT / "dist"
# The second is for every later Python too.
PYTHONS = ("3.11", "3.12")
PLATFORM = f"manylinux_2_28_{platform.machine()}"
# What the backend has bundled, in a place that auditwheel does not search, and the user's libtorch.
NOT_TO_GRAFT = ("libopweave_*", "libtorch*", "libc10*")


def run(*words: str | Path, scripts: Path | None = None, cwd: Path = ROOT) -> None:
    """With a venv's scripts first on PATH. Of the errors' stream, shows only that of a failure."""
    path = os.pathsep.join([*([str(scripts)] if scripts else []), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path, "PYTHONPATH": "", "CMAKE_PREFIX_PATH": ""}
    done = subprocess.run(words, env=variables, cwd=cwd, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stderr}error: {Path(words[0]).name} failed")


def make_venv(python: str, folder: Path, *packages: str) -> Path:
    scripts = folder / "bin"
    if not (scripts / "pip").exists():
        run(python, "-m", "venv", folder)
    run(scripts / "pip", "install", "--quiet", "--no-compile", *packages)
    return scripts


def build(version: str, tools: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        setting = f"--config-settings=python={version}"
        run("pip", "wheel", "--no-deps", setting, "--wheel-dir", folder, ROOT, scripts=tools)
        (wheel,) = Path(folder).glob("*.whl")
        options = ["--plat", PLATFORM, "--only-plat", *(f"--exclude={n}" for n in NOT_TO_GRAFT)]
        run("auditwheel", "repair", *options, "--wheel-dir", DIST, wheel, scripts=tools)


def try_wheels(python: str) -> None:
    scripts = make_venv(python, WORK / Path(python).name, "torch", "onnx", "onnxruntime")
    # pip chooses the wheel, as it would from an index.
    options = ["--quiet", "--force-reinstall", "--no-deps", "--no-index", f"--find-links={DIST}"]
    run("pip", "install", *options, "opweave", scripts=scripts)
    for order in ("before", "after"):
        with tempfile.TemporaryDirectory() as folder:
            trial = ROOT / "tests/python/try_installed.py"
            run("python", trial, order, scripts=scripts, cwd=Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser("./dev wheel", description=__doc__)
    parser.add_argument("pythons", nargs="*", metavar="PYTHON", help="default: python3")
    pythons = parser.parse_args().pythons or ["python3"]
    if missing := [python for python in pythons if shutil.which(python) is None]:
        parser.error(f"cannot run {', '.join(missing)}")
    tools = make_venv(sys.executable, WORK / "tools", "auditwheel>=6.8", "patchelf>=0.19")
    for stale in DIST.glob("opweave-*.whl"):
        stale.unlink()
    for version in PYTHONS:
        build(version, tools)
    for wheel in sorted(DIST.glob("opweave-*.whl")):
        print(f"built {wheel.relative_to(ROOT)}, {wheel.stat().st_size / 1e6:.0f} MB", flush=True)
    for python in pythons:
        try_wheels(python)


if __name__ == "__main__":
    main()
