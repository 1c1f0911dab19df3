import itertools

import pytest
import torch
from kit import check, refusal, save
from torch.nn import functional as F

EDGES = list(itertools.product(["zeros", "border", "reflection"], [False, True]))


def test_every_mode_inside_and_outside_the_image():
    def sample(image, grid):
        modes = ["bilinear", "nearest", "bicubic"]
        return [F.grid_sample(image, grid, mode, *edge) for mode in modes for edge in EDGES]

    check(sample, torch.randn(2, 3, 5, 6), torch.randn(2, 7, 8, 2) * 2, atol=1e-4)


def test_volumes():
    def sample(volume, grid):
        modes = ["bilinear", "nearest"]
        return [F.grid_sample(volume, grid, mode, *edge) for mode in modes for edge in EDGES]

    check(sample, torch.randn(2, 2, 3, 4, 5), torch.randn(2, 3, 4, 2, 3))


@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
def test_affine_grids_with_an_axis_of_one_point():
    def grids(theta):
        return [
            (
                F.affine_grid(theta[:, :2, :3], (2, 1, 1, 5), aligned),
                F.affine_grid(theta, (2, 1, 2, 3, 4), aligned),
            )
            for aligned in (False, True)
        ]

    check(grids, torch.randn(2, 3, 4))


def test_half_precision_is_refused():
    def sample(image, grid):
        return F.grid_sample(image, grid, align_corners=False)

    save(sample, torch.randn(1, 1, 4, 4).half(), torch.randn(1, 2, 2, 2).half())
    assert "sample in float32" in refusal()
