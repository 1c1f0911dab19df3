"""Custom ops for the tests of plugins."""

import torch

X = torch.linspace(-3, 3, 12).reshape(3, 4)
SWISH = 'signatures: ["acme::swish(Tensor x, float beta=1.5) -> Tensor"]\n'
HALVE = 'signatures: ["acme::halve(Tensor x) -> Tensor"]\n'


@torch.library.custom_op("acme::swish", mutates_args=())
def swish(x: torch.Tensor, beta: float = 1.5) -> torch.Tensor:
    return x * torch.sigmoid(beta * x)


@torch.library.custom_op("acme::halve", mutates_args=())
def halve(x: torch.Tensor) -> torch.Tensor:
    return x / 2


@torch.library.custom_op("acme::bump", mutates_args=["x"])
def bump(x: torch.Tensor, step: float = 1.0) -> None:
    x.add_(step)


swish.register_fake(lambda x, beta=1.5: torch.empty_like(x))
halve.register_fake(torch.empty_like)
