"""Exports by opweave's own capture, for the tests of that."""

import warnings

import onnx
import opweave
import pytest
from kit import assert_matches, module_and_shapes


def export(model, *args, axes=(0,), **options):
    """The same axes of each input are dynamic. A warning is an error, unless one is expected."""
    model, shapes = module_and_shapes(model, [axes] * len(args) if axes else None)
    options.setdefault("dynamic_shapes", shapes)
    return opweave.export(model.eval(), args, "m.onnx", capture="direct", **options)


def check(model, *samples, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error", opweave.ExportWarning)
        program = export(model, samples[0], **options)
    onnx.checker.check_model("m.onnx", full_check=True)
    for sample in samples:
        assert_matches(model, sample)
    return program


def refusal(model, *args, kind=opweave.CaptureError, **options):
    with pytest.raises(kind) as caught:
        export(model, *args, **options)
    return str(caught.value)
