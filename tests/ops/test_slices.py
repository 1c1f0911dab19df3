import itertools

import pytest
import torch
from kit import check, op_types, refusal, save

OTHERS = [(torch.randn(7, 4, 5),), (torch.randn(5, 4, 5),)]
BOUNDS = [(None, 2), (1, None), (-3, -1), (1, -1), (-4, 3), (3, 1), (-99, 99), (2, 99)]


def test_slices():
    def parts(x):
        return (
            *(x[:, start:end:step] for start, end in BOUNDS for step in (1, 2)),
            x[1:-1],
            x[::3],
            x[-1],
            x[x.shape[0] // 2],
            x[..., -2],
            x.narrow(0, -3, 3),
            x.narrow(2, 1, 2),
            x.narrow_copy(1, 4, 0),
            x.unfold(0, 3, 2),
            x.unfold(-1, 2, 1),
            x[0, 0, 0].unfold(0, 1, 1),
        )

    check(parts, torch.randn(6, 4, 5), dynamic=[[0]], others=OTHERS)


def test_slices_are_put_back():
    def replaced(x):
        return (
            *(
                x.slice_scatter(-x[:, start:end:step], 1, start, end, step)
                for (start, end), step in itertools.product(BOUNDS, (1, 2))
            ),
            x.slice_scatter(-x[1:-1], 0, 1, -1),
            x.slice_scatter(-x[1::2], 0, 1, None, 2),
            *(x.select_scatter(-x.select(dim, i), dim, i) for dim in (0, 2) for i in (0, -1, -2)),
        )

    check(replaced, torch.randn(6, 4, 5), dynamic=[[0]], others=OTHERS)


def test_diagonals():
    def diagonals(x):
        places = [(0, 1, 2), (1, 2, 0), (-2, 1, 2), (3, -1, 1), (9, 1, 2)]
        return (
            *(x.diagonal(*place) for place in places),
            *(x.diagonal_scatter(-x.diagonal(*place), *place) for place in places),
        )

    check(diagonals, torch.randn(6, 4, 5), dynamic=[[0]], others=OTHERS)


def test_fill_diagonal():
    def filled(x):
        parts = x[0], x[:, :2, 0], x[:4, :, :4]
        return [part.clone().fill_diagonal_(7, wrap) for part in parts for wrap in (False, True)]

    check(filled, torch.randn(7, 4, 5))


def test_as_strided_reads_the_storage():
    def strided(x):
        y = x + 0
        return (
            y.as_strided((2, 3), (1, 2)),
            y[1:].as_strided((2, 2), (3, 1)),
            y.t().as_strided((4,), (2,), 1),
            y.as_strided((), (), 5),
            y.as_strided_scatter(-y[:2, :2], (2, 2), (1, 5), 2),
        )

    check(strided, torch.randn(3, 4))


def test_strides_are_read_at_run_time():
    def windows(x):
        y = (x + 0)[1:]
        rows, columns = y.shape
        return y.as_strided((rows, columns - 1, 2), (y.stride(0), 1, 1), y.storage_offset())

    check(windows, torch.randn(3, 4), dynamic=[[0, 1]], others=[(torch.randn(5, 7),)])


@pytest.mark.parametrize(
    ("place", "most"), [(slice(1, 3), 3), (0, 1), ((slice(None), slice(2, None)), 2)]
)
def test_a_write_through_a_slice_is_compact(place, most):
    def write(x, part):
        x = x.clone()
        x[place] = part
        return x

    x = torch.randn(4, 5)
    assert len(op_types(check(write, x, torch.randn_like(x[place])))) <= most


def test_a_write_through_a_view_that_was_misrecorded_is_refused():
    def write(x):
        y = x + 0
        # Eager changes the shape of y as well, which torch.export records only from 2.16.
        same = torch.nn.functional.dropout(y, training=False).unsqueeze_(0)
        y[-1] = 2
        return same

    if torch.__version__ >= "2.16":
        check(write, torch.ones(4, 3))
    else:
        save(write, torch.ones(4, 3))
        assert "cannot translate this write" in refusal()
