"""What an export leaves beside the model."""

from __future__ import annotations

import contextlib
import datetime
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from opweave import _core


class Artifacts:
    """The files beside the model that an export may be asked for, and its progress lines."""

    def __init__(self, folder: str | os.PathLike[str], verbose: bool | None) -> None:
        # Exports in a row, or side by side, must not share a name.
        when = f"{datetime.datetime.now():%Y-%m-%d_%H-%M-%S}"
        self._stem = Path(folder, f"opweave_{when}_{os.urandom(4).hex()}")
        self._verbose = verbose
        self._start = time.perf_counter()

    def stem(self) -> Path:
        self._stem.parent.mkdir(parents=True, exist_ok=True)
        return self._stem

    def say(self, message: str) -> None:
        if self._verbose:
            print(f"[opweave {time.perf_counter() - self._start:.2f}s] {message}")

    def wrote(self, what: str, path: Path) -> None:
        if self._verbose is not False:
            print(f"[opweave] {what} is in {path}", file=sys.stderr)

    def report(self, wanted: bool | str | os.PathLike[str], report: _core.Report) -> None:
        if wanted is not False:
            path = self.stem().with_suffix(".html") if wanted is True else Path(wanted)
            _core.write_text_file(path, report.format(path.suffix.lower()))
            self.wrote("the report", path)

    @contextlib.contextmanager
    def profile(self) -> Iterator[None]:
        import cProfile

        profiler = cProfile.Profile()
        try:
            with profiler:
                yield
        finally:
            path = self.stem().with_suffix(".prof")
            profiler.dump_stats(path)
            self.wrote("the profile, for pstats or snakeviz,", path)
