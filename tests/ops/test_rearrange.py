import math

import torch
from kit import OLD_TORCH, check, write_plugin
from torch.nn import functional as F


def check_rows(function, *tail, rows=(3, 2, 6)):
    x, *others = (torch.randn(count, *tail) for count in rows)
    check(function, x, dynamic=[[0]], others=[(other,) for other in others])


def test_repeats():
    def repeated(x):
        counts = (x[:, 0].abs() * 2).long()
        return (
            x.repeat(2, 1, 3),
            x[:1].repeat(x.shape[0], 1),
            x.repeat(0, 2),
            x.tile(2),
            x.repeat_interleave(2),
            x.repeat_interleave(3, 1),
            x.repeat_interleave(counts, 0),
            x.repeat_interleave(torch.tensor([2]), 0),
            x.repeat_interleave(torch.tensor([0, 2, 0, 1]), 1, output_size=3),
            torch.repeat_interleave(counts.int()),
        )

    check_rows(repeated, 4)


def test_flips_and_rolls():
    def turned(x):
        return (
            x.flip(0, -1),
            x.fliplr(),
            x.flipud(),
            x.roll(4),
            *(x.roll(shift, 0) for shift in (0, 1, -1, 5, -7)),
            x.roll((1, -6), (0, 1)),
            *(x.rot90(turns, (1, 0)) for turns in (-1, 0, 1, 2, 7)),
        )

    check_rows(turned, 4)


def test_shuffles():
    def shuffled(x):
        return (
            F.pixel_shuffle(x, 2),
            F.pixel_shuffle(x[None].long(), 2),
            F.pixel_unshuffle(x, 2),
            F.pixel_unshuffle(x[0], 2),
            F.channel_shuffle(x, 4),
        )

    check_rows(shuffled, 8, 2, 4)


def test_triangles_and_diagonals():
    def matrices(x):
        return (
            x.tril(),
            x.triu(1 if OLD_TORCH else x.shape[0] - 3),
            (x > 0).tril(-1),
            x.diag(1),
            x[:, 0].diag(-2),
            x.diag_embed(1, 2, 0),
            x.diagflat(),
            (x * 9).int().trace(),
        )

    check_rows(matrices, 4)


# torch.export cannot record combinations itself, though TorchScript can.
@torch.library.custom_op("rearrange::choose", mutates_args=())
def choose(x: torch.Tensor, r: int, repeats: bool) -> torch.Tensor:
    return torch.combinations(x, r, repeats).clone()


@choose.register_fake
def _(x, r, repeats):
    return x.new_empty(math.comb(len(x) + (r - 1) * repeats, r), r)


def test_combinations():
    def chosen(x):
        return [choose(x, r, repeats) for r in range(1, 5) for repeats in (False, True)]

    plugin = write_plugin("""
        signatures: ["rearrange::choose(Tensor x, SymInt r, bool repeats) -> Tensor"]
        ops: [{op: "rearrange::choose", formula: "combinations(x, r, repeats)"}]
    """)
    check(chosen, torch.randn(3), flags=["--plugin", plugin])
