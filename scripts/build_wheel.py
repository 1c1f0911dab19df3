"""Build a wheel that needs no conda environment, into dist/, and try it in a plain venv.

The libraries that opweave links are copied into the wheel. They and all their symbols get new
names, so that they cannot meet another package's ONNX, protobuf, abseil or C++ runtime.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "wheel"
ENVIRONMENT = Path(sys.prefix).resolve()
PREFIX = "opweave_"
# The one unwinder of a process must be the system's.
SYSTEM_LIBRARIES = {"libgcc_s.so.1"}
# Symbols that the linker defines in every file.
MARKERS = {"_init", "_fini", "_end", "_edata", "__bss_start"}
# From the package to <prefix>/lib/opweave: in lib/pythonX.Y/site-packages, and with --target.
FROM_PACKAGE = "$ORIGIN/../../../../lib/opweave:$ORIGIN/../lib/opweave"
# It uses the libtorch that is installed, so neither that nor what that needs is bundled.
RUNTIME = "libopweave_runtime.so"
FROM_RUNTIME = (
    f"$ORIGIN/python{sys.version_info.major}.{sys.version_info.minor}/site-packages/torch/lib"
)


def run(*words: str | Path, env: dict[str, str] | None = None, cwd: Path = ROOT) -> str:
    return subprocess.run(
        words, check=True, stdout=subprocess.PIPE, text=True, env=env, cwd=cwd
    ).stdout


def make_venv(python: str | Path, folder: Path, *packages: str) -> Path:
    if not (folder / "bin" / "pip").exists():
        run(python, "-m", "venv", folder, env=plain_environment())
    run(folder / "bin" / "pip", "install", "--quiet", *packages, env=plain_environment())
    return folder / "bin"


def plain_environment() -> dict[str, str]:
    """This process's variables, without what ./dev and conda add."""
    ours = (str(ENVIRONMENT), sys.prefix, str(ROOT))
    folders = [f for f in os.environ["PATH"].split(os.pathsep) if not f.startswith(ours)]
    added = ("CONDA", "CMAKE_PREFIX_PATH", "PYTHONPATH", "LD_LIBRARY_PATH")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(added)}
    return {**kept, "PATH": os.pathsep.join(folders)}


def build(folder: Path) -> Path:
    # The same folder and flags as the release preset's let ccache reuse that build.
    launchers = [f"-Ccmake.define.CMAKE_{each}_COMPILER_LAUNCHER=ccache" for each in ("C", "CXX")]
    options = ["--quiet", "--no-build-isolation", "--no-deps", "-Cbuild-dir=build/wheel-cmake"]
    compilers = {**os.environ, "CC": "gcc", "CXX": "g++"}
    run(
        sys.executable, "-m", "pip", "wheel", *options, *launchers, "-w", folder, ".", env=compilers
    )
    return next(folder.glob("opweave-*.whl"))


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def libraries_to_bundle(binaries: list[Path]) -> dict[str, Path]:
    search = {**os.environ, "LD_LIBRARY_PATH": str(ENVIRONMENT / "lib")}
    listing = run("ldd", *binaries, env=search)
    found = {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/\S+)", listing)}
    return {
        name: path
        for name, path in sorted(found.items())
        if path.is_relative_to(ENVIRONMENT) and name not in SYSTEM_LIBRARIES
    }


def defined_symbols(library: Path) -> set[str]:
    listing = run("nm", "--dynamic", "--defined-only", "--format=posix", library)
    entries = (line.split() for line in listing.splitlines())
    # Absolute symbols are the names of versions.
    return {name.partition("@")[0] for name, kind, *_ in entries if kind != "A"} - MARKERS


def bundle(tree: Path, patchelf: Path) -> None:
    data = next(tree.glob("*.data")) / "data"
    binaries = [path for path in tree.rglob("*") if path.is_file() and is_elf(path)]
    libraries = libraries_to_bundle([path for path in binaries if path.name != RUNTIME])
    home = data / "lib" / "opweave"
    home.mkdir(parents=True)
    renamed = {name: "lib" + PREFIX + name.removeprefix("lib") for name in libraries}
    symbols = set().union(*map(defined_symbols, libraries.values()))
    renames = tree.parent / "symbols.txt"
    renames.write_text("".join(f"{name} {PREFIX}{name}\n" for name in sorted(symbols)))
    for name, path in libraries.items():
        copy = Path(shutil.copy(path, home / renamed[name]))
        run("strip", "--strip-unneeded", copy)
        run(patchelf, "--set-soname", copy.name, copy)
        binaries.append(copy)
    for binary in binaries:
        needed = [
            name for name in run(patchelf, "--print-needed", binary).split() if name in renamed
        ]
        if needed:
            run(patchelf, *(w for n in needed for w in ("--replace-needed", n, renamed[n])), binary)
        run(patchelf, "--rename-dynamic-symbols", renames, binary)
        inside = binary.is_relative_to(data)
        search = f"$ORIGIN/{os.path.relpath(home, binary.parent)}" if inside else FROM_PACKAGE
        search += f":{FROM_RUNTIME}" if binary.name == RUNTIME else ""
        run(patchelf, "--remove-rpath", binary)
        run(patchelf, "--force-rpath", "--set-rpath", search, binary)


def try_wheel(wheel: Path) -> None:
    plain = plain_environment()
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    python = shutil.which(version, path=plain["PATH"])
    if python is None:
        sys.exit(f"{wheel} is built, but trying it needs a {version} on PATH that is not conda's")
    scripts = make_venv(python, WORK / "trial", "torch==2.13.*", "onnx", "onnxruntime")
    run(scripts / "pip", "install", "--quiet", "--force-reinstall", "--no-deps", wheel, env=plain)
    plain["PATH"] = f"{scripts}{os.pathsep}{plain['PATH']}"
    for order in ("before", "after"):
        with tempfile.TemporaryDirectory() as folder:
            trial = ROOT / "tests" / "python" / "try_installed.py"
            print(run(scripts / "python", trial, order, env=plain, cwd=Path(folder)), end="")


def main() -> None:
    tools = make_venv(sys.executable, WORK / "tools", "patchelf>=0.19", "wheel")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(tools / "wheel", "unpack", build(folder), "--dest", folder / "tree")
        (tree,) = (folder / "tree").iterdir()
        bundle(tree, tools / "patchelf")
        (ROOT / "dist").mkdir(exist_ok=True)
        run(tools / "wheel", "pack", tree, "--dest-dir", ROOT / "dist")
        wheel = ROOT / "dist" / next(folder.glob("opweave-*.whl")).name
    print(f"built {wheel.relative_to(ROOT)}, {wheel.stat().st_size / 1e6:.0f} MB", flush=True)
    try_wheel(wheel)


if __name__ == "__main__":
    main()
