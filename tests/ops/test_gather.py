import torch
from kit import check


def test_gathers():
    def gathered(x, index):
        point = index[0, 0]
        return (
            x.index_select(1, index[0]),
            x.index_select(-1, point),
            x[0, 0].index_select(0, point * 0),
            x.gather(1, index),
            x.gather(0, index[:1] % 2),
            x[0].gather(0, point),
            x.gather(0, index[:0]),
            x.take(index - 2),
            x[:2].take_along_dim(index[:1], 1),
            x[:1].take_along_dim(index[:2], -1),
            x[0].take_along_dim(index[0]),
        )

    def sample(rows):
        return torch.randn(rows, 4), torch.randint(4, (rows, 3))

    check(gathered, *sample(3), dynamic=[[0], [0]], others=[sample(5)])
