import math

import torch
from kit import check


def test_sizes_follow_python():
    def compute(x):
        n = x.shape[0]
        ints = -n // 2, -n % 3, n % -4, n**2, abs(3 - n), torch.sym_max(n, 4), n << 2, n >> 1
        floats = n / 3, n**0.5, n**-1, -n * 0.1, torch.sym_float(n), torch.sym_sqrt(n)
        whole = math.floor(-n / 2), math.ceil(n / 2), math.trunc(-n / 2), round(n / 2)
        return *ints, *floats, *whole, n > 4, (n > 2) & (n != 5), torch.sym_not(n == 5)

    others = [(torch.ones(size),) for size in (2, 5, 8)]
    check(compute, torch.ones(3), dynamic=[[0]], others=others, rtol=1e-15, atol=0)


def test_items_follow_python():
    def compute(x):
        value = x.item()
        return value * 2 - 1, abs(value), value / 3, value > 0, round(value, 2), round(value, 1)

    samples = [(torch.tensor(v, dtype=torch.float64),) for v in (2.675, -0.25, 0.35, 0.125)]
    check(compute, *samples[0], others=samples[1:], rtol=0, atol=0)
