import torch
from kit import check


def test_masks():
    def masked(x):
        mask = x > 0
        return (
            x.masked_fill(mask[0], -torch.inf),
            x.long().masked_fill(mask, x[0, 0]),
            x.masked_select(mask[:, :1]),
            x[0, 0].masked_select(mask[0, 0]),
            x.masked_scatter(mask[0], -x.t()),
            x[0, 0].masked_scatter(mask[0, 0], -x),
            mask.nonzero(),
            x.relu().argwhere(),
            mask[0, 0].nonzero(),
            torch.where(mask),
            mask.nonzero_static(size=5, fill_value=-2),
        )

    others = [(torch.rand(4, 3),), (-torch.rand(2, 3),)]
    check(masked, torch.randn(5, 3), dynamic=[[0]], others=others)
