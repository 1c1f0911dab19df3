"""Where captured samples are kept: a folder for each torch version, suite and OpInfo entry.

A suite is a dtype, with `-dynamic` appended if the inputs' axes are left open.
"""

import dataclasses
import fnmatch
import importlib.metadata
import json
import os
import pickle
from pathlib import Path

import numpy as np

# Goes up when samples come to record more.
FORMAT = 2


def folder_of(suite):
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    root = Path(os.environ.get("OPWEAVE_CACHE", home / "opweave"))
    return root / f"opinfo-{FORMAT}" / f"torch-{importlib.metadata.version('torch')}" / suite


def is_selected(name, patterns):
    """A pattern may leave out an entry's variant, and its `nn.functional.` prefix."""
    forms = (name, name.removeprefix("nn.functional."))
    return not patterns or any(
        fnmatch.fnmatchcase(form, pattern + ending)
        for form in forms
        for pattern in patterns
        for ending in ("", ".*")
    )


@dataclasses.dataclass
class Entry:
    """What is known of one OpInfo. `tried` counts the rejected samples too."""

    folder: Path
    tried: int = 0
    exhausted: bool = False
    # Each is {index, ops, has_elements, call, arguments}.
    samples: list = dataclasses.field(default_factory=list)

    @classmethod
    def load(cls, folder):
        index = folder / "entry.json"
        return cls(folder, **json.loads(index.read_text())) if index.exists() else cls(folder)

    @property
    def name(self):
        return self.folder.name

    def save(self):
        facts = {"tried": self.tried, "exhausted": self.exhausted, "samples": self.samples}
        draft = self.folder / f"entry.{os.getpid()}"
        draft.write_text(json.dumps(facts))
        draft.rename(self.folder / "entry.json")

    def program(self, index):
        return self.folder / f"{index}.pt2"

    def save_runs(self, index, runs):
        (self.folder / f"{index}.pickle").write_bytes(pickle.dumps(runs))

    def runs(self, index):
        """Pairs of inputs and eager results: arrays, or Python numbers where eager gave those."""
        return pickle.loads((self.folder / f"{index}.pickle").read_bytes())


def entries(suite, patterns=()):
    folders = sorted(folder_of(suite).glob("*"))
    return [Entry.load(folder) for folder in folders if is_selected(folder.name, patterns)]


def assert_same(got, expected, suite):
    rtol, atol = (2e-2, 2e-2) if suite.startswith("float16") else (1e-3, 1e-4)
    assert len(got) >= len(expected), f"{len(got)} outputs, expected {len(expected)}"
    for actual, leaf in zip(got, expected, strict=False):
        actual, want = np.asarray(actual), np.asarray(leaf)
        assert actual.shape == want.shape, f"shape {actual.shape}, expected {want.shape}"
        if isinstance(leaf, np.ndarray):
            assert actual.dtype == want.dtype, f"dtype {actual.dtype}, expected {want.dtype}"
        if want.dtype.kind == "f":
            np.testing.assert_allclose(actual, want, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(actual, want)
