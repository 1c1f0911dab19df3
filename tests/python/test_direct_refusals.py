"""What a direct capture cannot follow is refused, with the line."""

import concurrent.futures
import traceback

import numpy as np
import opweave
import pytest
import torch
from direct_kit import export, refusal
from torch import randn
from torch._higher_order_ops import map as map_rows


def swallows(x):
    try:
        return torch.from_numpy(x.numpy() * 2)
    except Exception:
        return x


def leaks_from_an_arm(x):
    kept = []
    torch.cond(x.sum() > 0, lambda: kept.append(x + 1) or x * 2, lambda: x * 3, ())
    return kept[0]


def renames(x):
    y = x.clone()
    y.flatten(0, 0).unsqueeze_(0)
    return y


def in_a_thread(x):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: x.exp()).result()


def changes_its_array(x):
    array = np.ones(4, np.float32)
    y = torch.from_numpy(array)
    array[0] = 5
    return x * y


@pytest.mark.parametrize(
    "function",
    [swallows, renames, lambda x: x + x.data_ptr(), in_a_thread],
)
def test_a_refusal_has_the_line_and_a_way_out(function):
    said = refusal(function, randn(3, 4))
    assert "test_direct_refusals.py:" in said and 'capture="export"' in said


def test_what_escapes_the_tape_is_refused():
    assert "has left its branch" in refusal(leaks_from_an_arm, randn(3, 4))
    assert "writes to its" in refusal(lambda x: map_rows(lambda r: r[1:].neg_(), x), randn(3, 4))
    assert "share memory" in refusal(changes_its_array, randn(3, 4))


def test_the_models_own_error_has_its_frames_alone():
    def broken(x):
        return x @ x

    with pytest.raises(opweave.CaptureError, match=r"fails on the example.*broken") as caught:
        export(broken, randn(3, 4), axes=())
    frames = traceback.extract_tb(caught.value.__cause__.__traceback__)
    assert frames[-1].name == "broken"
    assert not any("/opweave/_" in frame.filename for frame in frames)


def test_made_up_strides_decide_no_write():
    def forward(x):
        y = x.sort().values
        torch.vmap(lambda row: row.contiguous().add_(1))(y)
        return y

    assert "lies in memory" in refusal(forward, randn(3, 4))
    assert "lies in memory" in refusal(lambda x: x + x.sort().values.is_contiguous(), randn(3, 4))


def test_a_model_that_returns_nothing_is_refused():
    assert "returns nothing" in refusal(lambda x: None, randn(2), kind=opweave.ConversionError)
