import torch
from kit import check, convert, op_types, run, save
from torch.nn import functional as F


def test_eval_emits_nothing():
    def drop(x):
        x = F.dropout(x.relu(), training=False, inplace=True)
        return F.dropout1d(F.alpha_dropout(F.dropout(x, 0.0)), training=False)

    assert op_types(check(drop, torch.randn(2, 3, 4))) == ["Relu"]


def test_eval_returns_the_input_itself():
    def write_through(x):
        x = x.clone()
        F.dropout(x, training=False).add_(1)
        return x

    check(write_through, torch.randn(3))


def test_training_keeps_the_right_share():
    def drop(x):
        return F.dropout(x, 0.25), F.dropout1d(x, 0.5), F.alpha_dropout(x, 0.2, True)

    save(drop, x := torch.randn(50, 40, 10))
    convert()
    elements, channels, alpha = run(x)
    kept = elements != 0
    assert abs(kept.float().mean() - 0.75) < 0.03
    torch.testing.assert_close(elements[kept], x[kept] / 0.75)
    assert (channels != 0).all(2).equal((channels != 0).any(2))
    assert abs((channels != 0).float().mean() - 0.5) < 0.08
    assert abs(alpha.mean()) < 0.06 and abs(alpha.std() - 1) < 0.06
