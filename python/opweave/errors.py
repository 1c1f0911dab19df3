"""What opweave raises and warns of."""

from __future__ import annotations

import inspect
import os
import warnings
from typing import TYPE_CHECKING, Any

import torch.onnx

if TYPE_CHECKING:
    from opweave._core import Diagnostic, Report


class Error(torch.onnx.OnnxExporterError):
    """The base of opweave's errors. Handlers written for torch.onnx.export catch it too."""


class UsageError(Error):
    """A faulty option, plugin or file, or a failed write; the command's exit status 2."""


class CaptureError(Error):
    """PyTorch could not record the model, or recorded something that has no data to convert."""


class ConversionError(Error):
    """Some ops have no exact translation. The message is what the command would print."""

    def __init__(self, report: Report) -> None:
        super().__init__("the model cannot be converted\n" + str(report).rstrip())
        self.report = report

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self.report.diagnostics

    def __reduce__(self) -> tuple[Any, ...]:
        # The report lives in this process, but the message can reach a parent from a worker.
        return Error, self.args


class VerificationError(Error, AssertionError):
    """The ONNX model does not give eager PyTorch's results."""


class Declined(Exception):
    """Raised by a translation that does not handle its arguments; the next one gets its turn."""


class ExportWarning(UserWarning):
    """The model was exported, but there is something to know about it."""


def warn(message: str) -> None:
    """Warn on behalf of the line that called into opweave."""
    package, level, frame = os.path.dirname(__file__) + os.sep, 1, inspect.currentframe()
    while frame and frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ExportWarning, stacklevel=level)
