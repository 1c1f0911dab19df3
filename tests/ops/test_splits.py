import pytest
import torch
from kit import check, op_types


@pytest.mark.not_on_old_torch("cannot record the split of an empty axis")
def test_splits():
    def pieces(x):
        rows = x.shape[0]
        return (
            x.split(3, 1),
            x.split([1, 0, 6], 1),
            x.split([2, rows - 2]),
            x.split(9, -2),
            x[:, :0].split(2, 1),
            x.chunk(3, 1),
            x.chunk(6, 1),
            x[:, :0].chunk(2, 1),
            x.tensor_split(3, 1),
            x.tensor_split(2),
            x.tensor_split([4, 2, -1, 20], 1),
            x.hsplit([1, 3]),
            x[0, 0].hsplit(2),
            x.vsplit([1]),
            x.dsplit(2),
            x.unbind(-1),
        )

    # PyTorch guards on an even size for tensor_split, which the translation does not need.
    others = [(torch.randn(9, 7, 2),)]
    proto = check(pieces, torch.randn(6, 7, 2), dynamic=[[0]], others=others, flags=["--no-checks"])
    assert not any("Sequence" in op for op in op_types(proto))


def test_a_dynamic_axis_is_chunked():
    check(lambda x: x.chunk(2), torch.randn(6), dynamic=[[0]], others=[(torch.randn(9),)])


def test_writes_through_pieces_need_no_scatter():
    def write(x):
        y = x.clone()
        y.split(3, 1)[2].neg_()
        y.chunk(2, 1)[1].add_(1)
        y.split([1, 2, 4], 1)[1].mul_(2)
        y.tensor_split(3, 1)[1].sub_(3)
        y.unbind(1)[-1].zero_()
        return y

    proto = check(write, torch.randn(2, 7), dynamic=[[0]], others=[(torch.randn(3, 7),)])
    assert not any("Scatter" in op for op in op_types(proto))
