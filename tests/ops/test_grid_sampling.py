import itertools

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


def test_affine_grids_follow_a_dynamic_image():
    def grids(theta, image):
        return [
            (
                F.affine_grid(theta[:, :2, :3], image.shape, aligned),
                F.affine_grid(theta, (2, 1, 2, 3, 4), aligned),
            )
            for aligned in (False, True)
        ]

    theta = torch.randn(2, 3, 4)
    others = [(theta, torch.zeros(2, 1, 7, 3))]
    check(grids, theta, torch.zeros(2, 1, 4, 5), dynamic=[[], [2, 3]], others=others)
