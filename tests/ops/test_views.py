import pytest
import torch
from kit import check


def reshaped(x):
    rows = x.shape[0]
    return (
        x.view(rows, -1),
        x.reshape(-1, 2, 2),
        x.flatten(),
        x.flatten(1),
        x[0, 0, 0].flatten(),
        x.unflatten(-1, (2, -1)),
        x[:, :0].unflatten(2, (-1, 2)),
        x[:, :1].squeeze(1),
        x[:, :1, :1].squeeze((1, -1)),
        x.squeeze(2),
        x.unsqueeze(-1),
        x.ravel(),
        x.reshape_as(x.real.mT),
        *torch.atleast_3d(x[0, 0, 0], x[0, 0], x[0], x),
        torch.atleast_2d(x[:, 0, 0]),
    )


def reordered(x):
    return (
        x.permute(2, 0, -2),
        x.transpose(0, -1),
        x.swapaxes(1, 2),
        x[0].t(),
        x[0, 0].t(),
        x[0].T,
        x.mT,
        x.mH,
        x[0].H,
        x.movedim(0, -1),
        x.movedim((0, 2), (1, 0)),
    )


def broadcast(x):
    return (
        x[:, :1].expand(-1, 5, -1),
        x[0].expand(x.shape[0], 3, 4),
        x[:, :1].expand(2, -1, 0, 4),
        x[0, 0].expand_as(x),
        *torch.broadcast_tensors(x[:, :1], x[0], x[0, 0, 0]),
        *torch.meshgrid(x[:, 0, 0], x[0, 0], x[0, :, 0], indexing="xy"),
        x.sum_to_size(3, 1),
    )


@pytest.mark.parametrize("views", [reshaped, reordered, broadcast])
@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_views(views, dtype):
    x, *others = (torch.randn(rows, 3, 4, dtype=dtype) for rows in (2, 1, 5))
    check(views, x, dynamic=[[0]], others=[(other,) for other in others])


def test_sizes_are_read_at_run_time():
    def sizes(x):
        return x * x.numel(), x + x.size(-1), x * x.max().item()

    check(sizes, torch.randn(2, 3), dynamic=[[0, 1]], others=[(torch.randn(4, 5),)])
