import torch
from kit import check
from torch.nn import functional as F


def test_filled_tensors():
    def filled(x):
        rows = x.shape[0]
        return (
            torch.zeros(rows, 2),
            torch.ones((), dtype=torch.bool),
            torch.full((2, rows), 7),
            torch.full((2,), rows),
            torch.full((1,), True),
            torch.full((2,), 1 - 2j),
            torch.full_like(x, -torch.inf),
            torch.ones_like(x, dtype=torch.int8),
            x.new_full((rows, 0), 2),
            x.new_ones(3),
            torch.empty(rows).fill_(1),
            torch.scalar_tensor(3),
            torch.eye(rows),
            torch.eye(2, rows, dtype=torch.int64),
        )

    check(filled, torch.ones(3, 2), dynamic=[[0]], others=[(torch.ones(5, 2),)])


def test_progressions():
    def progressions(x):
        rows = x.shape[0]
        return (
            torch.arange(rows),
            torch.arange(rows, -2, -3),
            torch.arange(1, rows, 2, dtype=torch.float32),
            torch.arange(0, rows, 0.3),
            torch.arange(0, 1, 0.1),
            torch.arange(0.5, 5.5, 1.5, dtype=torch.int32),
            torch.arange(2**40, 2**40 + 3),
            *(torch.linspace(-1, 2, steps) for steps in (0, 1, 2, 7)),
            torch.linspace(x[0], x[1], 5),
            torch.linspace(-7.5, 20, 9, dtype=torch.int64),
            torch.linspace(0, 1j, 4),
            torch.logspace(-2, 3, 6, base=2),
        )

    # PyTorch's shape functions guard on the sizes, which the translations do not need.
    others = [(torch.randn(8),)]
    check(progressions, torch.randn(3), dynamic=[[0]], others=others, flags=["--no-checks"])


def test_indices():
    def indices(labels):
        triangles = torch.tril_indices, torch.triu_indices
        shapes = (3, 5), (5, 3), (0, 2)
        return (
            F.one_hot(labels, 6),
            *(f(*shape, k) for f in triangles for shape in shapes for k in (-9, -1, 0, 2, 9)),
        )

    check(indices, torch.tensor([[0, 4], [2, 2]]))


def test_windows():
    def windows(x):
        names = "hann", "hamming", "blackman", "bartlett", "kaiser"
        makers = [getattr(torch, f"{name}_window") for name in names]
        return (
            *(
                make(n, periodic)
                for make in makers
                for n in (0, 1, 7)
                for periodic in (True, False)
            ),
            torch.hamming_window(1, True, 0.3, 0.2),
            torch.hamming_window(6, True, 0.3, 0.2),
            torch.kaiser_window(6, False, 3.0) * x,
        )

    check(windows, torch.ones(6))
