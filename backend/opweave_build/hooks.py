"""What pip calls. The setting `python=3.12` builds for another Python than the one that runs."""

from __future__ import annotations

import fcntl
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from scikit_build_core import build as scikit_build
from scikit_build_core.build import build_sdist

from opweave_build.bundle import bundle
from opweave_build.environments import cache_folder
from opweave_build.notices import write_notices
from opweave_build.toolchain import OLDEST_GLIBC, ROOT, Toolchain

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]

Settings = dict[str, str] | None
# From this one on, nanobind can keep to the stable ABI.
STABLE_PYTHON = "3.12"
_COMPILE = """\
import sys, scikit_build_core.build
scikit_build_core.build.build_wheel(sys.argv[1], {"build-dir": sys.argv[2]})"""


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]


def _check_machine() -> None:
    library, version = platform.libc_ver()
    if library != "glibc" or _numbers(version) < _numbers(OLDEST_GLIBC):
        sys.exit(f"error: opweave needs Linux with glibc {OLDEST_GLIBC} or later")
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("error: opweave needs CPython, in a build that is not free-threaded")


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    """Lets pip resolve the dependencies before the long build."""
    _check_machine()
    settings: dict[str, list[str] | str] = {"wheel.cmake": "false", "wheel.platlib": "true"}
    return str(scikit_build.prepare_metadata_for_build_wheel(metadata_directory, settings))


def _build(work: Path, python_version: str) -> Path:
    toolchain = Toolchain.fetch(python_version)
    toolchain.run(toolchain.python / "bin/python", "-I", "-c", _COMPILE, work, work / "cmake")
    (bare,) = work.glob("*.whl")
    wheel_tool = [sys.executable, "-m", "wheel"]
    subprocess.run([*wheel_tool, "unpack", bare, "--dest", work / "unpacked"], check=True)
    (tree,) = (work / "unpacked").iterdir()
    copied = bundle(tree, toolchain)
    write_notices(next(tree.glob("*.dist-info")) / "licenses", toolchain, copied)
    subprocess.run([*wheel_tool, "pack", tree, "--dest-dir", work], check=True)
    return bare


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    _check_machine()
    asked = (config_settings or {}).get("python", sysconfig.get_python_version())
    cache_folder().mkdir(parents=True, exist_ok=True)
    # At a fixed depth inside the source, so that ccache sees the same paths in every clone.
    (ROOT / "build").mkdir(exist_ok=True)
    with (
        (cache_folder() / "toolchain.lock").open("w") as lock,
        tempfile.TemporaryDirectory(dir=ROOT / "build") as work,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        wheel = _build(Path(work), min(asked, STABLE_PYTHON, key=_numbers))
        return Path(shutil.copy(wheel, wheel_directory)).name
