"""What becomes of opweave when a release of torch moves or drops something."""

import zipfile

import opweave
import pytest
import torch
from opweave.__main__ import main
from opweave._torch import private


@pytest.mark.parametrize("name", private.NAMES)
def test_this_torch_has_the_private_name(name):
    assert getattr(private, name) is not None


def test_a_flag_that_torch_no_longer_has_is_not_set_in_vain(monkeypatch):
    monkeypatch.delattr("torch.onnx._internal.exporter._flags._is_onnx_exporting")
    with pytest.raises(opweave.UsageError, match=r"has no torch\.onnx.*_is_onnx_exporting"):
        opweave.export(torch.nn.ReLU().eval(), torch.ones(2))


def test_what_needs_torchscript_names_the_versions_that_have_it(monkeypatch, capsys):
    monkeypatch.delattr(torch.jit, "trace", raising=False)
    with zipfile.ZipFile("m.pt", "w") as archive:
        archive.writestr("m/constants.pkl", "")
    assert main(["convert", "m.pt", "--input", "2"]) == 2
    assert "2.15 or older" in capsys.readouterr().err
