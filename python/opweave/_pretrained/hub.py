"""Finds a model's files, in a folder or on the Hugging Face hub."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from opweave._pretrained.extras import one_line, require
from opweave.errors import UsageError

_DESCRIPTIONS = ("*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.tiktoken", "*.jinja")
# In the order of preference.
_CHECKPOINTS = ("model.safetensors", "pytorch_model.bin")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path}: {one_line(error)}") from error


def has_checkpoint(folder: Path) -> bool:
    return any(any(folder.glob(f"{name}*")) for name in _CHECKPOINTS)


class Source:
    """`folder` has all but the weights at once, so that a bad request downloads little."""

    def __init__(self, name: str | os.PathLike[str], *, trust_remote_code: bool) -> None:
        self.name = os.fspath(name)
        self.trust_remote_code = trust_remote_code
        self._is_local = os.path.isdir(name)
        if self._is_local:
            self.folder = Path(name)
        elif not isinstance(name, str) or os.path.exists(name) or name.startswith((".", "/", "~")):
            raise UsageError(f"{self.name} is not a folder; give the one that has config.json")
        else:
            patterns = [*_DESCRIPTIONS, *["*.py"] * trust_remote_code]
            self.folder = self._download(allow_patterns=patterns, ignore_patterns=["*/*"])
        if not (self.folder / "config.json").is_file():
            raise UsageError(
                f"{self.name} has no config.json; give a model that transformers, timm or "
                "sentence-transformers saved"
            )

    @property
    def sentence_modules(self) -> list[dict[str, str]]:
        """The steps of a sentence-transformers model, each with its `type` and its `path`."""
        path = self.folder / "modules.json"
        return read_json(path) if path.is_file() else []

    def fetch_weights(self) -> None:
        if self._is_local:
            return
        parts = [each["path"] for each in self.sentence_modules if each["path"]]
        for name in _CHECKPOINTS:
            index = self.folder / f"{name}.index.json"
            files = set(read_json(index)["weight_map"].values()) if index.is_file() else {name}
            patterns = [*files, *(f"{part}/*" for part in parts)]
            # The folder is named after its commit, which the weights must share.
            self._download(allow_patterns=patterns, revision=self.folder.name)
            if all((self.folder / file).is_file() for file in files):
                return

    def _download(self, **choice: Any) -> Path:
        hub = require("huggingface_hub", "transformers")
        try:
            return Path(hub.snapshot_download(self.name, **choice))
        except hub.errors.GatedRepoError as error:
            raise UsageError(
                f"{self.name} is gated; accept its terms on the hub, and run: hf auth login"
            ) from error
        except (hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError) as error:
            raise UsageError(
                f"there is no folder and no model on the hub named '{self.name}'; check the "
                "spelling, or for a private model run: hf auth login"
            ) from error
        except Exception as error:
            raise UsageError(
                f"cannot get {self.name} from the hub ({one_line(error.__cause__ or error)}); "
                "check the name and the network, or give a folder that holds the model"
            ) from error
