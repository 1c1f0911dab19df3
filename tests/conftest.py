import pytest
import torch
from kit import OLD_TORCH

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test runs in a folder of its own, from the same seed."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


def pytest_runtest_setup(item):
    if item.get_closest_marker("torchscript") and not hasattr(torch.jit, "trace"):
        pytest.skip("this torch has no TorchScript")
    if item.get_closest_marker("runs_fallback") and OLD_TORCH:
        pytest.skip("this torch cannot run fallback nodes")
    if (marker := item.get_closest_marker("not_on_old_torch")) and OLD_TORCH:
        pytest.skip(f"this torch {marker.args[0]}")
