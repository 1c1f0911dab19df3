import torch
from kit import check, op_types


def test_joins():
    def joined(x, counts):
        column, point = x[:, 0], x[0, 0]
        return (
            torch.cat([x, counts], -1),
            torch.cat([torch.empty(0, dtype=torch.float64), x, x[:0]]),
            torch.cat([torch.empty(0), torch.empty(0)], 0),
            torch.cat([counts, torch.complex(x, x)]),
            torch.stack([x, counts], -1),
            torch.stack([point, point]),
            torch.hstack([column, point]),
            torch.hstack([x, x]),
            torch.vstack([x, x[0]]),
            torch.dstack([x, x]),
            torch.column_stack([column, x]),
            torch.block_diag(x, counts[0], point),
            torch.cartesian_prod(column, x[0]),
            torch.cartesian_prod(column),
            torch._chunk_cat([x, x[:, :1]], 1, 2),
        )

    def sample(rows):
        return torch.randn(rows, 3), torch.randint(9, (rows, 3))

    check(joined, *sample(2), dynamic=[[0], [0]], others=[sample(5)])


def test_an_empty_cache_costs_no_node():
    assert op_types(check(lambda x: torch.cat([torch.empty(0), -x], 1), torch.ones(2, 3))) == [
        "Neg"
    ]
