"""Converts PyTorch models to ONNX. `opweave.export` takes the place of `torch.onnx.export`."""

from opweave._torch.patching import collection_paused

with collection_paused():
    from opweave._conversion.program import Program
    from opweave._core import Attempt, Diagnostic, Report, Step
    from opweave._core import version as __version__
    from opweave._export.export import export
    from opweave._pretrained.export import PretrainedExport, export_pretrained
    from opweave._runtime.library import runtime_library
    from opweave._verification.verify import Verification, verify
    from opweave.errors import (
        CaptureError,
        ConversionError,
        Error,
        ExportWarning,
        UsageError,
        VerificationError,
    )

del collection_paused

__all__ = [
    "Attempt",
    "CaptureError",
    "ConversionError",
    "Diagnostic",
    "Error",
    "ExportWarning",
    "PretrainedExport",
    "Program",
    "Report",
    "Step",
    "UsageError",
    "Verification",
    "VerificationError",
    "__version__",
    "export",
    "export_pretrained",
    "runtime_library",
    "verify",
]
