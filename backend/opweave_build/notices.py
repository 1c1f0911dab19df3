"""Collects the licences of all that a wheel holds of other projects."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from opweave_build.toolchain import Toolchain

# Compiled in from their headers, so no copied file names them.
COMPILED_IN = {"cli11", "libboost-headers", "libtorch", "nanobind", "onnxruntime-cpp"}
HEADING = """\
opweave's binaries include the software below, as conda-forge built it. The recipe of each build
names its sources. Copied libraries are stripped, and their files and symbols renamed.
Each folder here has the licences of the package of its name.

"""


def _packages(environment: Path) -> list[dict[str, Any]]:
    records = (json.loads(file.read_bytes()) for file in environment.glob("conda-meta/*.json"))
    return [
        {**record, "paths": {environment.resolve() / file for file in record["files"]}}
        for record in records
    ]


def _licences(package: dict[str, Any]) -> Path:
    return Path(package["extracted_package_dir"]) / "info/licenses"


def write_notices(folder: Path, toolchain: Toolchain, copied: list[Path]) -> None:
    native = _packages(toolchain.native)
    included = [each for each in native if each["paths"].intersection(copied)]
    included += [
        each for each in native + _packages(toolchain.python) if each["name"] in COMPILED_IN
    ]
    lines = []
    for package in sorted(included, key=lambda each: str(each["name"])):
        destination = folder / package["name"]
        if package["name"] == "libstdcxx":
            # Its package has the runtime exception alone, and the linker's has the GPL itself.
            shutil.copytree(toolchain.native / "share/licenses/libstdc++", destination)
            (linker,) = (each for each in native if each["name"].startswith("ld_impl"))
            shutil.copy(_licences(linker) / "COPYING3", destination)
        else:
            shutil.copytree(_licences(package), destination)
        lines.append("{name} {version} (build {build}): {license}\n".format_map(package))
    (folder / "NOTICE").write_text(HEADING + "".join(lines))
