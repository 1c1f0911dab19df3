import torch
from kit import check, op_types
from torch import nn
from torch.nn import functional as F


def test_a_lookup_is_one_node():
    assert op_types(check(nn.Embedding(9, 4, 0), torch.randint(9, (2, 3)))) == ["Gather"]


def test_max_norm_shrinks_only_the_rows_that_are_read():
    def look_up(table, indices):
        table = table.clone()
        return F.embedding(indices, table, max_norm=1.5, norm_type=1.0), table

    check(look_up, torch.randn(6, 3), torch.tensor([[4, 1], [1, 0]]))


def test_bags_may_be_empty_or_padded():
    def pool(table, indices, offsets, weights):
        options = [{}, {"padding_idx": -2}, {"include_last_offset": True}]
        return F.embedding_bag(indices, table, offsets, mode="sum", per_sample_weights=weights), [
            F.embedding_bag(indices, table, offsets, mode=mode, **each)
            for mode in ("sum", "mean", "max")
            for each in options
        ]

    def sample(*offsets):
        count = offsets[-1]
        return (
            torch.randn(4, 3),
            torch.randint(4, (count,)),
            torch.tensor(offsets),
            torch.rand(count),
        )

    check(pool, *sample(0, 0, 3, 7), dynamic=[[], [0], [0], [0]], others=[sample(0, 1, 5, 5, 11)])


def test_rows_of_a_matrix_are_bags():
    check(nn.EmbeddingBag(9, 4), torch.randint(9, (2, 3), dtype=torch.int32))
