"""Watches the calls on a path that the example may not take."""

from __future__ import annotations

import contextlib
import io
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from opweave._direct.flow.journal import FOREIGN, Journal, package_of
from opweave._direct.flow.plan import Unjoinable

# What these do changes no result.
_HARMLESS = {"importlib", "_frozen_importlib", "logging", "warnings", "_py_warnings", "linecache"}
_SYSTEM = {"posix", "nt", "io", "_io", "_posixsubprocess", "_thread", "builtins"}
_ACTING = frozenset(
    """open remove unlink rename replace rmdir mkdir truncate write putenv unsetenv system fork
    fork_exec posix_spawn execv kill _exit abort start_new_thread input breakpoint""".split()  # noqa: SIM905
)
# After one of these, an exception may be one that eager PyTorch does not raise.
_QUESTIONS = {"is_exporting", "is_compiling", "is_in_onnx_export"}


class Stopped(BaseException):
    """The path was about to do what cannot be undone."""


def _acts(function: Any) -> bool:
    owner = function.__self__
    if isinstance(owner, io.IOBase) or type(owner).__name__ == "socket":
        return owner is not sys.stdout and owner is not sys.stderr
    return function.__name__ in _ACTING and function.__module__ in _SYSTEM


class Watch:
    """Has the journals take in the globals of each function before it runs."""

    def __init__(self) -> None:
        self.journals: list[Journal] = []
        # How often the path has departed from eager PyTorch's, or may have.
        self.departures = 0
        # It counts even if the model catches it.
        self.stop: Stopped | None = None
        self._paused_for: FrameType | None = None

    @contextlib.contextmanager
    def over(self, journal: Journal) -> Iterator[None]:
        other: Any = sys.getprofile()
        self.journals.append(journal)
        self._paused_for = None
        sys.setprofile(self._see)
        try:
            yield
        finally:
            sys.setprofile(None)
            self.journals.pop()
            other.enable() if hasattr(other, "enable") else sys.setprofile(other)

    def _see(self, frame: FrameType, event: str, called: Any) -> None:
        if self._paused_for is not None:
            if frame is self._paused_for and event == "return":
                self._paused_for = None
        elif event == "call":
            if id(frame.f_code) not in self.journals[-1].codes:
                self._enter(frame)
        elif event == "c_call" and _acts(called):
            self._refuse(f"a call of {called.__name__} cannot be undone")

    def _enter(self, frame: FrameType) -> None:
        code, package = frame.f_code, package_of(frame.f_globals.get("__name__"))
        if package in _HARMLESS:
            self._paused_for = frame
        elif package == "torch" and code.co_name in _QUESTIONS:
            self.departures += 1
        elif package == "torch" and code.co_name == "save":
            self._refuse("a call of torch.save cannot be undone")
        else:
            for journal in self.journals:
                try:
                    if package not in FOREIGN and id(code) not in journal.codes:
                        journal.add_globals(code, frame.f_globals)
                except Unjoinable as error:
                    self._refuse(str(error))
                journal.codes[id(code)] = code

    def _refuse(self, reason: str) -> None:
        self.stop = Stopped(reason)
        raise self.stop
