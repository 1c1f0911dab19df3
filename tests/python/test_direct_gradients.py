"""Gradients that forward takes itself."""

import opweave
import pytest
import torch
from direct_kit import export
from kit import assert_matches, module
from torch import nn, randn


def test_a_gradient():
    def forces(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(self.net(x[:, 1:]).sum(), x)[0]

    model = module(forces, net=nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)))
    with pytest.warns(opweave.ExportWarning, match="decomposition"):
        export(model, randn(2, 4), axes=())
    assert_matches(model, randn(2, 4))


@pytest.mark.filterwarnings("ignore:.*decomposition")
def test_a_gradient_at_any_size():
    def saliency(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(self.net(x)[:, 0].sum(), x)[0]

    layers = nn.Linear(4, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3), nn.Softmax(-1)
    model = module(saliency, net=nn.Sequential(*layers))
    export(model, randn(2, 4))
    assert_matches(model, randn(5, 4))


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
def test_a_gradient_through_convolutions():
    def saliency(self, x):
        with torch.enable_grad():
            x = x.detach().requires_grad_()
            return torch.autograd.grad(self.net(x).square().sum(), x)[0]

    layers = nn.Conv2d(2, 4, 3, 2, 1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    model = module(saliency, net=nn.Sequential(*layers, nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, 2)))
    export(model, randn(2, 2, 8, 11))
    assert_matches(model, randn(3, 2, 8, 11))
