"""Copies the libraries that opweave links into an unpacked wheel.

They and all their symbols get new names, so that they cannot meet another package's ONNX, protobuf,
abseil or C++ runtime. auditwheel cannot do this: it renames no symbol, leaves the C++ runtime out,
and takes the command and the plugins to be installed beside the package.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from opweave_build.toolchain import Toolchain

PREFIX = "opweave_"
# The one unwinder of a process must be the system's, and its one libtorch the user's.
LEFT_OUT = ("libgcc_s.", "libtorch", "libc10")
# Symbols that the linker defines in every file.
MARKERS = {"_init", "_fini", "_end", "_edata", "__bss_start"}
# The C++ runtime's symbol versions, which auditwheel would take to be the system's. A new name is
# as long as the old. Its stored hash can stay, as the loader compares that only with the library's.
VERSIONS = {b"\0GLIBCXX_3.": b"\0OPWVCXX_3.", b"\0CXXABI_1.": b"\0OPWABI_1."}
# From the package to <prefix>/lib/opweave: in lib/pythonX.Y/site-packages, and with --target.
FROM_PACKAGE = "$ORIGIN/../../../../lib/opweave:$ORIGIN/../lib/opweave"
RUNTIME = "libopweave_runtime.so"
# For a C++ program that links no libtorch. One wheel serves many Pythons.
TO_TORCH = ":".join(f"$ORIGIN/python3.{minor}/site-packages/torch/lib" for minor in range(11, 21))


def _output(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _needed(binary: Path) -> list[str]:
    return _output("patchelf", "--print-needed", binary).split()


def _linked_libraries(binaries: list[Path], folder: Path) -> dict[str, Path]:
    """Those of `folder` that the binaries need, directly or not, by the names that they ask for."""
    found: dict[str, Path] = {}
    waiting = list(binaries)
    while waiting:
        for name in _needed(waiting.pop()):
            if name not in found and not name.startswith(LEFT_OUT) and (folder / name).exists():
                found[name] = (folder / name).resolve()
                waiting.append(found[name])
    return found


def _defined_symbols(library: Path, nm: Path) -> set[str]:
    listing = _output(nm, "--dynamic", "--defined-only", "--format=posix", library)
    entries = (line.split() for line in listing.splitlines())
    # Absolute symbols are the names of versions.
    return {name.partition("@")[0] for name, kind, *_ in entries if kind != "A"} - MARKERS


def _rename_versions(binary: Path) -> None:
    content = binary.read_bytes()
    for old, new in VERSIONS.items():
        content = content.replace(old, new)
    binary.write_bytes(content)


def bundle(tree: Path, toolchain: Toolchain) -> list[Path]:
    """Gives the files of the toolchain that were copied."""
    data, tools = next(tree.glob("*.data")) / "data", toolchain.native / "bin"
    binaries = [path for path in tree.rglob("*") if path.is_file() and _is_elf(path)]
    libraries = _linked_libraries(binaries, toolchain.native / "lib")
    home = data / "lib" / "opweave"
    home.mkdir(parents=True)
    renamed = {name: "lib" + PREFIX + name.removeprefix("lib") for name in libraries}
    symbols = {name for path in libraries.values() for name in _defined_symbols(path, tools / "nm")}
    renames = tree.parent / "symbols.txt"
    renames.write_text("".join(f"{name} {PREFIX}{name}\n" for name in sorted(symbols)))
    for name, path in libraries.items():
        copy = Path(shutil.copy(path, home / renamed[name]))
        _output(tools / "strip", "--strip-unneeded", copy)
        _output("patchelf", "--set-soname", copy.name, copy)
        binaries.append(copy)
    for binary in binaries:
        if needed := [name for name in _needed(binary) if name in renamed]:
            words = (word for name in needed for word in ("--replace-needed", name, renamed[name]))
            _output("patchelf", *words, binary)
        _output("patchelf", "--rename-dynamic-symbols", renames, binary)
        _rename_versions(binary)
        inside = binary.is_relative_to(data)
        search = f"$ORIGIN/{os.path.relpath(home, binary.parent)}" if inside else FROM_PACKAGE
        search += f":{TO_TORCH}" if binary.name == RUNTIME else ""
        _output("patchelf", "--remove-rpath", binary)
        _output("patchelf", "--force-rpath", "--set-rpath", search, binary)
    return list(libraries.values())
