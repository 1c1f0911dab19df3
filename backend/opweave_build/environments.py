"""Makes conda environments without a conda tool.

./dev runs this as a script, with FILE and FOLDER, on any Python from 3.10.
"""

from __future__ import annotations

import asyncio
import dataclasses
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler
import yaml


def cache_folder() -> Path:
    """The same as that of ./dev."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("OPWEAVE_CACHE") or caches / "opweave").absolute()


@dataclasses.dataclass(frozen=True)
class Recipe:
    channels: list[str]
    packages: list[str]
    pip_packages: list[str] = dataclasses.field(default_factory=list)
    # Choose packages for any machine with this glibc, rather than for this machine.
    glibc: str | None = None

    @classmethod
    def read(cls, file: Path) -> Recipe:
        """Of an environment.yml."""
        content = yaml.safe_load(file.read_bytes())
        entries = content["dependencies"]
        return cls(
            [channel for channel in content["channels"] if channel != "nodefaults"],
            [entry for entry in entries if isinstance(entry, str)],
            [name for entry in entries if isinstance(entry, dict) for name in entry["pip"]],
        )


async def _install(recipe: Recipe, folder: Path) -> None:
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    mirror = rattler.ChannelConfig(alias.rstrip("/") + "/") if alias else None
    overrides = None
    if recipe.glibc:
        overrides = rattler.VirtualPackageOverrides(
            libc=rattler.Override.string(recipe.glibc),
            cuda=rattler.Override.string(""),
            archspec=rattler.Override.string(os.uname().machine),
        )
    records = await rattler.solve(
        [rattler.Channel(name, mirror) for name in recipe.channels],
        [rattler.MatchSpec(package) for package in recipe.packages],
        gateway=rattler.Gateway(cache_folder() / "index"),
        virtual_packages=rattler.VirtualPackage.detect(overrides),
    )
    await rattler.install(records, folder, cache_folder() / "packages", show_progress=False)


def _fetch(recipe: Recipe, folder: Path) -> None:
    try:
        asyncio.run(_install(recipe, folder))
    except Exception as error:  # rattler's errors have no base of their own
        sys.exit(
            f"error: the packages could not be fetched: {error}\n"
            "  help: check the connection, or set CONDA_CHANNEL_ALIAS to the address of a mirror"
        )


def make_environment(recipe: Recipe, folder: Path) -> Path:
    """Does nothing if `folder` is whole, and was made from this recipe."""
    stamp, wanted = folder / "recipe.json", json.dumps(dataclasses.asdict(recipe))
    if stamp.exists() and stamp.read_text() == wanted:
        return folder
    print(f"Fetching packages from {', '.join(recipe.channels)} into {folder}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    # rattler's threads may abort an interpreter that shuts down, which a forked one never does.
    child = multiprocessing.get_context("fork").Process(target=_fetch, args=(recipe, folder))
    child.start()
    child.join()
    if child.exitcode != 0:
        sys.exit(1)
    if recipe.pip_packages:
        pip = [str(folder / "bin/python"), "-I", "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, *recipe.pip_packages], check=True)
    stamp.write_text(wanted)
    return folder


if __name__ == "__main__":
    make_environment(Recipe.read(Path(sys.argv[1])), Path(sys.argv[2]).absolute())
