import math

import torch
from kit import check_on_any_torch, convert, run, save, write_plugin


def test_sizes_follow_python():
    def compute(x):
        n = x.shape[0]
        ints = -n // 2, -n % 3, n % -4, n**2, torch.sym_max(n, 4), n << 2, n >> 1
        floats = n / 3, n**0.5, -n * 0.1, torch.sym_float(n), torch.sym_sqrt(n)
        bools = n > 4, (n > 2) & (n != 5), torch.sym_not(n == 5)
        numbers = *ints, *floats, *bools, math.trunc(-n / 2)
        return [torch.scalar_tensor(number, dtype=torch.float64) for number in numbers]

    others = [(torch.ones(size),) for size in (2, 5, 8)]
    check_on_any_torch(compute, torch.ones(3), dynamic=[[0]], others=others, rtol=1e-15, atol=0)


def test_items_follow_python():
    """A .pt2 cannot hold these operators, so a formula calls them."""
    calls = "abs(#)", "floor(#)", "ceil(#)", "round(#)", "round(#, 1)", "round(#, 2)"
    terms = [f"operator::{call.replace('#', 'item(self)')}" for call in calls]
    vector = ", ".join(f"scalar_tensor({term}, dtype=float64)" for term in terms)
    plugin = write_plugin(f'ops: [{{op: aten::repeat, formula: "stack([{vector}])"}}]')
    save(lambda x: x.repeat(len(calls)), torch.zeros((), dtype=torch.float64))
    convert("--plugin", plugin)
    for v in (2.675, -0.25, 0.35, 0.125, -2.5):
        (got,) = run(torch.tensor(v, dtype=torch.float64))
        assert got.tolist() == [
            abs(v),
            math.floor(v),
            math.ceil(v),
            round(v),
            round(v, 1),
            round(v, 2),
        ]
