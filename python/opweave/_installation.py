"""Where the parts of opweave that are not Python lie."""

from __future__ import annotations

import functools
from pathlib import Path

from opweave.errors import UsageError


@functools.cache
def installation() -> Path:
    """The prefix that the package was installed to, whatever the scheme."""
    for folder in Path(__file__).absolute().parents:
        if (folder / "share" / "opweave" / "defaults.yaml").is_file():
            return folder
    raise UsageError(f"share/opweave is in no folder above {__file__}\n  help: reinstall opweave")
