"""Runs the fuzzers, starting from inputs that are taken from the project's own files."""

import argparse
import hashlib
import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def entries(file):
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            data = archive.read(name)
            yield from entries(io.BytesIO(data)) if data.startswith(b"PK") else [(name, data)]


def seeds():
    for path in ROOT.glob("tests/fixtures/archives/*.pt2"):
        for name, data in entries(path):
            if name.endswith("data.pkl"):
                yield "pickle", data
            if b'"graph_module"' in data:
                yield "program", data
                yield from (("size", text) for text in re.findall(rb'"expr_str": "(.*?)"', data))
    for head in "Add", "Mul", "Pow", "Max", "FloorDiv", "CeilDiv", "PythonMod", "TruncToInt":
        yield "size", f"{head}(Symbol('s0', integer=True), Integer(2))".encode()
    for folder in "plugins", "opsets", "schemas":
        for path in (ROOT / folder).rglob("*.yaml"):
            text = path.read_bytes()
            yield "manifest", text[:3000].rpartition(b"\n")[0]
            yield from (("formula", found) for found in re.findall(rb'formula: "(.*?)"', text))
            signatures = re.findall(rb"""- ["'](\w+::.* -> .*)["']""", text)
            yield from (("signature", found) for found in signatures[::5])


def is_clean(build, name, seconds):
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=2048"]
    command = [build / "tests/fuzz" / f"fuzz_{name}", build / "corpus" / name, *limits]
    command.append(f"-artifact_prefix={build / name}-")
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    print(f"{name}:", done.stderr[-6000:] if done.returncode else done.stderr.splitlines()[-1])
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("seconds", type=int, nargs="?", default=600)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    for name, data in seeds():
        folder = options.build / "corpus" / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)
    names = options.names or sorted(path.stem for path in Path(__file__).parent.glob("*.cpp"))
    return sum(not is_clean(options.build, name, options.seconds) for name in names)


if __name__ == "__main__":
    sys.exit(main())
