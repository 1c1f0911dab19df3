"""The wheel is built from what the tests run on. `./dev wheel` tries the wheel itself."""

import re
import tomllib
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def packages(file):
    entries = yaml.safe_load((ROOT / file).read_text())["dependencies"]
    return {entry.replace("pytorch=", "libtorch=") for entry in entries if isinstance(entry, str)}


def test_the_toolchain_has_the_libraries_of_the_environment():
    assert packages("backend/toolchain.yml") - packages("environment.yml") == {"binutils"}
    listed = (ROOT / "environment.yml").read_text().partition("# Libraries")[2].partition("#")[0]
    assert set(yaml.safe_load(listed)) <= packages("backend/toolchain.yml")


def test_dev_and_the_backend_take_the_same_rattler():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    (wanted,) = re.findall(r"'(py-rattler.*?)'", (ROOT / "dev").read_text())
    assert wanted in needs
