"""The optional packages, and what they raise."""

from __future__ import annotations

import importlib
from typing import Any

from opweave.errors import UsageError


def one_line(error: BaseException) -> str:
    """The first paragraph of another library's message."""
    paragraph = str(error).strip().partition("\n\n")[0]
    return " ".join(paragraph.split()).rstrip(".") or type(error).__name__


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(
            f"this needs {module} ({one_line(error)}); run: pip install 'opweave[{extra}]'"
        ) from error
