"""Gradients that forward takes itself."""

import opweave
import pytest
import torch
from direct_kit import export
from kit import assert_matches, module
from torch import nn, randn


def gradient_of(score, net):
    def forward(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(score(self.net, x).sum(), x)[0]

    return module(forward, net=net)


def test_a_gradient():
    layers = nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)
    model = gradient_of(lambda net, x: net(x[:, 1:]), nn.Sequential(*layers))
    with pytest.warns(opweave.ExportWarning, match="decomposition"):
        export(model, randn(2, 4), axes=())
    assert_matches(model, randn(2, 4))


@pytest.mark.filterwarnings("ignore:.*decomposition")
def test_a_gradient_at_any_size():
    layers = nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3), nn.Softmax(-1)
    model = gradient_of(lambda net, x: net(x)[:, 0], nn.Sequential(*layers))
    export(model, randn(2, 4))
    assert_matches(model, randn(5, 4))


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
def test_a_gradient_through_convolutions():
    layers = nn.Conv2d(2, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    last = nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, 2)
    model = gradient_of(lambda net, x: net(x).square(), nn.Sequential(*layers, last))
    export(model, randn(2, 2, 8, 11))
    assert_matches(model, randn(3, 2, 8, 11))
