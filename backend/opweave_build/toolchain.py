"""The compiler, libraries and Python that build a wheel. Of the machine's own it uses none."""

from __future__ import annotations

import dataclasses
import os
import subprocess
from pathlib import Path

import rattler

from opweave_build.environments import Recipe, cache_folder, make_environment

ROOT = Path(__file__).resolve().parents[2]
OLDEST_GLIBC = "2.28"


@dataclasses.dataclass(frozen=True)
class Toolchain:
    # Two environments, so that the wheels of all Pythons share what ccache has of the core.
    native: Path
    python: Path

    @classmethod
    def fetch(cls, python_version: str) -> Toolchain:
        recipe = Recipe.read(ROOT / "backend/toolchain.yml")
        native = [*recipe.packages, f"sysroot_{rattler.Subdir.current()}={OLDEST_GLIBC}"]
        python = [f"python={python_version}", "nanobind>=2.4,<3", "scikit-build-core>=0.11"]

        def make(name: str, packages: list[str]) -> Path:
            wanted = Recipe(recipe.channels, packages, glibc=OLDEST_GLIBC)
            return make_environment(wanted, cache_folder() / name)

        return cls(make("toolchain", native), make(f"python-{python_version}", python))

    def run(self, *words: str | Path) -> None:
        """Runs a command without the user's compiler flags and search paths."""
        wanted = ("HOME", "TMPDIR", "CMAKE_BUILD_PARALLEL_LEVEL", "SOURCE_DATE_EPOCH")
        variables = {name: os.environ[name] for name in wanted if name in os.environ} | {
            "PATH": f"{self.native / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "CC": "gcc",
            "CXX": "g++",
            "CMAKE_GENERATOR": "Ninja",
            "CMAKE_PREFIX_PATH": str(self.native),
            "CMAKE_C_COMPILER_LAUNCHER": "ccache",
            "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
            "CCACHE_DIR": str(cache_folder() / "ccache"),
            "CCACHE_BASEDIR": str(ROOT),
            "CCACHE_NOHASHDIR": "1",
        }
        subprocess.run(words, check=True, env=variables, cwd=ROOT)
