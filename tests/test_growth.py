"""Ten times the writes through views give about ten times the nodes."""

import pytest
import torch
from kit import check


def through_views(x, count):
    y = x.clone()
    for _ in range(count):
        y = y.view(4, -1).relu_().view(-1).add_(1)
    return y


def through_slices(x, count):
    whole = part = x.repeat(count, 1)
    for _ in range(count):
        part = part[1:]
        part.add_(1)
    return whole


def to_pieces(cut):
    def function(x, count):
        y = x.repeat(count, 1)
        for index, part in enumerate(cut(y, count)):
            part.mul_(index)
        return y

    return function


PROGRAMS = {
    "views": through_views,
    "slices": through_slices,
    "split": to_pieces(lambda y, count: y.split(3)),
    "sizes": to_pieces(lambda y, count: y.split([1, 0, 3] * count)),
    "chunk": to_pieces(lambda y, count: y.chunk(count + 1)),
    "sections": to_pieces(lambda y, count: y.tensor_split(count + 2)),
    "rows": to_pieces(lambda y, count: y.unbind()),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_graph_grows_as_the_writes_do(name):
    def edges(count):
        graph = check(lambda x: PROGRAMS[name](x, count), torch.randn(4, 4)).graph
        return sum(len(node.input) + len(node.output) for node in graph.node)

    assert edges(60) <= 13 * edges(6)


def test_a_write_to_a_deep_view_reaches_every_other():
    def function(x):
        y = x.clone()
        other = y[:, 1]
        deep = y[1:][1:].t()[:3].t()[:, 1:][:]
        deep.add_(1)
        first = other.clone()
        deeper = deep[0]
        deeper.mul_(2)
        deep[1].neg_()
        chosen = torch.cond(x.sum() > 0, lambda: y * 2, lambda: y * 3, ())
        deeper.sub_(5)
        return first, chosen, deep, y

    check(function, torch.randn(5, 4))
