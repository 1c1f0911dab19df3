"""Run `pip install .` first: these tests use the plugin as it is installed."""

import opweave.testing
import torch


# Your own package defines these ops; import it instead.
@torch.library.custom_op("my_plugin::swish", mutates_args=())
def swish(x: torch.Tensor, beta: float = 1.0) -> torch.Tensor:
    return x * torch.sigmoid(x * beta)


@torch.library.custom_op("my_plugin::center", mutates_args=())
def center(x: torch.Tensor, dim: int = -1) -> torch.Tensor:
    return x - x.mean(dim, keepdim=True)


swish.register_fake(lambda x, beta=1.0: torch.empty_like(x))
center.register_fake(lambda x, dim=-1: torch.empty_like(x))


def test_the_ops_match_eager():
    opweave.testing.check(
        lambda x: (swish(x), swish(x, 2.5), center(x), center(x, 0)),
        torch.randn(3, 4),
        opsets=[13, 21],
        dtypes=[torch.float32, torch.float64],
        dynamic=[[0]],
    )
