"""Run clang-tidy on the given files, skipping those that passed and have not changed since."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(sys.prefix)
INCLUDE = re.compile(r'^#include [<"]([^>"]+)', re.MULTILINE)
# For what the build does not compile: examples, the template, fuzzers and fixtures.
STANDALONE = [
    f"-I{ROOT}",
    f"-I{ROOT}/sdk/include",
    f"-isystem{PREFIX}/include/onnxruntime/core/session",
]


def compiler_flags(build: Path) -> dict[Path, list[str]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        flags[Path(entry["file"])] = [w for w in words if w.startswith(("-I", "-D", "-isystem"))]
    return flags


def own_files(source: Path, flags: list[str]) -> list[Path]:
    """The source, and the project's headers that it includes at any depth."""
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    found = [source]
    for path in found:
        for name in INCLUDE.findall(path.read_text()):
            candidates = (folder / name for folder in (path.parent, *folders))
            header = next((each for each in candidates if each.is_file()), None)
            if header and header not in found:
                found.append(header)
    return found


def check(source: Path, flags: list[str], passed: Path) -> bool:
    inputs = [ROOT / ".clang-tidy", *own_files(source, flags)]
    stamp = passed / hashlib.sha256(b"\0".join(path.read_bytes() for path in inputs)).hexdigest()
    if stamp.exists():
        return True
    language = ["-std=c99"] if source.suffix == ".c" else ["-std=c++20"]
    sysroot = subprocess.check_output(["gcc", "-print-sysroot"], text=True).strip()
    toolchain = [f"--gcc-toolchain={PREFIX}", f"--sysroot={sysroot}", f"-isystem{PREFIX}/include"]
    command = ["clang-tidy", "--quiet", str(source), "--", *language, *flags, *toolchain]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, passed: Path, names: list[str]) -> int:
    passed.mkdir(parents=True, exist_ok=True)
    flags = compiler_flags(build)
    sources = [ROOT / name for name in names if name.endswith((".c", ".cpp"))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda s: check(s, flags.get(s, STANDALONE), passed), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
