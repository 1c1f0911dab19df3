"""Finds the line of the user's code that is running."""

from __future__ import annotations

import dis
import functools
import linecache
import os
from types import CodeType, FrameType

import torch

from opweave._direct.tape import Source
from opweave._torch import private

OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = OURS, os.path.dirname(torch.__file__) + os.sep, "<eval"


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(OURS)


def is_library(code: CodeType) -> bool:
    return code.co_filename.startswith(_LIBRARIES)


def caller() -> FrameType | None:
    """The innermost frame that is not opweave's."""
    frame: FrameType | None = private.frame(1)
    while frame is not None and is_ours(frame):
        frame = frame.f_back
    return frame


def method_called_on_result() -> str | None:
    """Its name, if the caller's next step is to call one without arguments on what it gets."""
    frame = caller()
    assert frame is not None
    rest = [x for x in dis.get_instructions(frame.f_code) if x.offset > frame.f_lasti]
    load, call, *_ = [x for x in rest if x.opname != "PRECALL"] + [None] * 2
    if not (load and call and load.opname in ("LOAD_METHOD", "LOAD_ATTR")):
        return None
    return str(load.argval) if (call.opname, call.arg) == ("CALL", 0) else None


class Sources:
    def __init__(self) -> None:
        # The frame that called the model.
        self.root: FrameType | None = None
        self._is_library: dict[str, bool] = {}

    def current(self) -> Source:
        """The innermost line outside torch, or else the innermost in one of torch's modules."""
        frame: FrameType | None = private.frame(2)
        root, known, layer = self.root, self._is_library, None
        while frame is not None and frame is not root:
            code = frame.f_code
            skipped = known.get(code.co_filename)
            if skipped is None:
                skipped = known[code.co_filename] = is_library(code)
            if not skipped:
                return code, frame.f_lineno
            if layer is None and code.co_name == "forward":
                layer = frame
            frame = frame.f_back
        return layer and (layer.f_code, layer.f_lineno)


def text(source: Source) -> str:
    return linecache.getline(source[0].co_filename, source[1]).strip() if source else ""


def place(source: Source) -> str:
    if source is None:
        return "the model"
    return f"{os.path.basename(source[0].co_filename)}:{source[1]}, in {source[0].co_name}"


@functools.lru_cache(maxsize=4096)
def _stack_trace(file: str, line: int, function: str) -> str:
    return (
        f'  File "{file}", line {line}, in {function}\n    {linecache.getline(file, line).strip()}'
    )


def stack_trace(source: Source) -> str:
    """As the core reads it."""
    return _stack_trace(source[0].co_filename, source[1], source[0].co_name) if source else ""
