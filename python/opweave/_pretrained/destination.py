"""The folder that an export goes to, which changes only once all has succeeded."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from opweave._conversion.program import Program
from opweave._pretrained.hub import Source, has_checkpoint
from opweave.errors import UsageError

# Files that are read along with the one of the key, so an earlier model's must not outlast it.
_COMPANIONS = {
    "model.onnx": ("genai_config.json",),
    "tokenizer_config.json": (
        *("tokenizer.json", "added_tokens.json", "special_tokens_map.json", "chat_template.jinja"),
    ),
}


class Destination:
    def __init__(self, folder: str | os.PathLike[str], source: Source) -> None:
        self.folder = Path(folder)
        self._is_source = self.folder.exists() and self.folder.samefile(source.folder)
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"{self.folder} is a file; give a folder to write to")
        if has_checkpoint(self.folder) and not self._is_source:
            raise UsageError(
                f"{self.folder} holds another checkpoint, whose config would be replaced; "
                "give another folder"
            )

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """A hidden folder within it, from which a rename is atomic."""
        new = [each for each in (self.folder, *self.folder.parents) if not each.exists()]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory("", ".opweave-", self.folder, True) as staged:
                yield Path(staged)
        except OSError as error:
            raise UsageError(f"cannot write to {self.folder}: {error.strerror or error}") from error
        finally:
            with contextlib.suppress(OSError):
                for each in new:
                    each.rmdir()

    def publish(self, staged: Path, programs: Mapping[str, Program]) -> list[Path]:
        """Returns the files that were written."""
        written = []
        for file, program in programs.items():
            written += self._publish_model(staged / file, program)
        for path in sorted(staged.iterdir()):
            place = self.folder / path.name
            if not (self._is_source and place.exists() and path.name != "genai_config.json"):
                written += self._move(path, place)
        names = {path.name for path in written}
        for name in {each for main in names for each in _COMPANIONS.get(main, ())} - names:
            if not self._is_source:
                (self.folder / name).unlink(missing_ok=True)
        return written

    def _publish_model(self, model: Path, program: Program) -> list[Path]:
        place = self.folder / model.name
        parts = [*model.parent.glob(f"{model.name}*.data"), model]
        if not place.is_symlink() and not any(self.folder.glob("*.data")):
            return [each.replace(self.folder / each.name) for each in parts][::-1]
        # The writer knows which data files other models still name, and replaces a pair safely.
        before = {each: each.stat().st_ino for each in self.folder.glob("*.data")}
        program.save(place, external_data=len(parts) > 1)
        for each in parts:
            each.unlink()
        data = self.folder.glob(f"{model.name}*.data")
        return [place, *(each for each in data if before.get(each) != each.stat().st_ino)]

    def _move(self, path: Path, place: Path) -> list[Path]:
        if not path.is_dir():
            return [path.replace(place)]
        place.mkdir(exist_ok=True)
        return [file for each in path.iterdir() for file in self._move(each, place / each.name)]
