import itertools

import pytest
import torch
from kit import check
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


@pytest.mark.parametrize("axes", [2, 3])
def test_16_bits_read_the_points_that_pytorch_reads(axes):
    def sample(image, grid):
        modes = ["bilinear", "nearest", "bicubic"][: 5 - axes]
        return [F.grid_sample(image, grid, mode, *edge) for mode in modes for edge in EDGES]

    image, grid = torch.rand(1, 2, *(150, 61, 7)[:axes]), torch.randn(1, *[12] * axes, axes)
    check(sample, image.half(), grid.half(), rtol=0, atol=2e-2)
