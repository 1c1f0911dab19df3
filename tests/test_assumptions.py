"""Where PyTorch assumed something of the sizes, the model is right or stops."""

import pytest
import torch
from kit import (
    DYNAMIC,
    Fn,
    assert_matches,
    check,
    convert,
    op_types,
    open_sessions,
    refusal,
    run,
    run_in,
    save,
)
from torch import nn, randn
from torch.export import Dim, export


def stops(*args, naming):
    for session in open_sessions().values():
        with pytest.raises(Exception, match="check that " + naming):
            run_in(session, *args)


def by_rows(test):
    return lambda x: x * 2 if test(x.shape[0]) else x * 3


@pytest.mark.parametrize("deferred", [False, True])
@pytest.mark.parametrize(
    ("test", "example", "same", "other", "naming"),
    [
        (lambda n: n > 16, 3, [0, 1, 16], [17], "rows <= 16"),
        (lambda n: n > 16, 20, [17, 40], [1, 16], "rows >= 17"),
        (lambda n: n % 3 == 0, 6, [0, 3], [1, 4], "rows%3 == 0"),
        (lambda n: n % 2 == 0, 3, [1, 5], [2], "rows%2 != 0"),
        (lambda n: n == 5, 3, [1, 4, 6], [5], "rows != 5"),
        (lambda n: (n == 5) | (n % 4 == 0), 8, [4, 5], [6], ""),
    ],
)
def test_a_branch_on_a_size_is_checked(test, example, same, other, naming, deferred):
    model = by_rows(test)
    program = export(
        Fn(model),
        (randn(example, 3),),
        dynamic_shapes=(({0: DYNAMIC},),),
        prefer_deferred_runtime_asserts_over_guards=deferred,
    )
    torch.export.save(program, "m.pt2")
    convert("--name-axis=0:0=rows")
    for rows in same:
        assert_matches(model, randn(rows, 3))
    for rows in other:
        stops(randn(rows, 3), naming=naming)


def test_a_guard_may_compute_with_floats():
    model = by_rows(lambda n: n**0.5 > 3.3)
    check(model, randn(3, 3), dynamic=[[0]], others=[(randn(10, 3),)])
    stops(randn(11, 3), naming=".*3.3")


@pytest.mark.parametrize("opset", [7, 11, 13, 26])
def test_checks_work_at_any_opset(opset):
    model = by_rows(lambda n: n > 16)
    save(model, randn(3, 3), dynamic=[[0]])
    convert("--name-axis=0:0=rows", "--opset", opset)
    assert_matches(model, randn(16, 3))
    stops(randn(17, 3), naming="rows <= 16")


@pytest.mark.parametrize("result", [torch.sum, lambda x: x.sum(0).view(1, 3), lambda x: x.numel()])
def test_a_check_survives_any_output(result):
    save(lambda x: result(x if x.shape[0] > 16 else -x), randn(3, 3), dynamic=[[0]])
    convert()
    stops(randn(17, 3), naming="")


def test_an_assumption_is_stated_even_without_its_check():
    save(by_rows(lambda n: n > 16), randn(3, 3), dynamic=[[0]])
    assert "the model stops unless args_0.shape[0] <= 16" in refusal(status=0)
    proto = convert("--no-checks")
    assert op_types(proto) == ["Mul"]
    assert ["<= 16" in entry.value for entry in proto.metadata_props] == [True]
    assert op_types(convert("--fix-axis=0:0=4")) == ["Mul"]


def test_a_fixed_size_that_breaks_a_guard_is_refused():
    save(by_rows(lambda n: n % 3 == 0), randn(6, 3), dynamic=[[0]])
    assert "% 3" in refusal("--fix-axis=0:0=4")


def test_guards_find_inputs_within_containers():
    class Net(nn.Module):
        def forward(self, scale, batch, *, y):
            x = batch["a b"][1]
            return x.sum() * scale if x.shape[0] % 3 == y.shape[0] % 2 else y.sum()

    batch = {"a b": [randn(2), randn(4)]}
    shapes = torch.export.ShapesCollection()
    y = randn(3)
    shapes[y] = shapes[batch["a b"][1]] = {0: DYNAMIC}
    torch.export.save(export(Net(), (2, batch), {"y": y}, dynamic_shapes=shapes), "m.pt2")
    convert()
    run(randn(2), randn(6), randn(2))
    stops(randn(2), randn(6), randn(3), naming="")


def test_axes_that_were_equal_must_be_equal():
    def model(x, y):
        return x.sum() if x.shape[0] == y.shape[0] else y.sum()

    check(model, randn(3), randn(3), dynamic=[[0], [0]], others=[(randn(5), randn(5))])
    stops(randn(5), randn(4), naming=r"args_1.shape\[0\] ==")
    assert "stops unless" in refusal(status=0)
    assert "stops unless" not in refusal("--name-axis=0:0=n", "--name-axis=1:0=n", status=0)


def test_a_derived_axis_must_have_its_form():
    half = Dim("half")
    shapes = (({0: 2 * half}, {0: half + 1}),)
    model = Fn(lambda x, y: x.sum() * y.shape[0])
    torch.export.save(export(model, (randn(6), randn(4)), dynamic_shapes=shapes), "m.pt2")
    convert()
    assert_matches(model, randn(10), randn(6))
    stops(randn(11), randn(6), naming="")
    stops(randn(10), randn(5), naming="")


@pytest.mark.not_on_old_torch("also guards the image's area")
def test_what_pytorch_assumes_of_every_axis_costs_nothing():
    model = nn.Sequential(nn.Conv2d(1, 2, 3, 2, 1), nn.BatchNorm2d(2), nn.Conv2d(2, 2, 1, 2)).eval()
    proto = check(model, randn(2, 1, 16, 16), dynamic=[[0, 2, 3]], others=[(randn(1, 1, 2, 1),)])
    assert op_types(proto) == ["Conv", "Conv"]


def test_a_range_may_end_past_any_integer():
    def model(x):
        rows = x[x[:, 0] > 0]
        return rows[rows > 0]

    # PyTorch bounds the count by the largest int64 times the width.
    check(model, randn(6, 4), dynamic=[[0]], others=[(randn(9, 4),)])


def test_an_assertion_on_data_is_dropped():
    def model(x, count):
        torch._check(count.item() < 100)
        return x + count

    assert op_types(check(model, randn(2), torch.tensor(3))) == ["Cast", "Add"]


def test_a_squeeze_whose_rank_depends_on_the_run_is_checked():
    check(lambda x: x.squeeze(), randn(3, 1), dynamic=[[0]], others=[(randn(0, 1),)])
    stops(randn(1, 1), naming=".* != 1")


def written(rows):
    def model(x):
        y = x.clone()
        y[rows] = 7
        y[rows] *= 2
        return y

    return model


@pytest.mark.parametrize(
    "model",
    [
        *map(written, [slice(2), slice(-2, None), slice(2, None), slice(1, -1), slice(1, 2)]),
        lambda x: torch.ones_like(x[2:]),
        lambda x: x[:2].flip(0).cumsum(0).mean(0),
        lambda x: torch.cat([x[:2], x[1:]]).softmax(0),
        lambda x: x[:2].t() @ x[-2:],
        lambda x: (x[:2] + x[-2:]).sort(0).values,
        lambda x: x.mean(0),
        lambda x: x.flip(0),
    ],
)
def test_short_axes_are_right_though_pytorch_recorded_long_ones(model):
    others = [(randn(rows, 3),) for rows in (0, 1, 2)]
    check(model, randn(6, 3), dynamic=[[0]], others=others, opsets=[13, None])


@pytest.mark.parametrize(
    ("copy", "same"),
    [
        (lambda y: y.t().reshape(-1), [0, 2, 6]),
        (lambda y: y[:2].t().contiguous(), [2, 6]),
    ],
)
def test_a_copy_that_is_a_view_of_one_row_is_checked(copy, same):
    def model(x):
        y = x.clone()
        copy(y).zero_()
        return y

    save(model, randn(6, 3), dynamic=[[0]])
    convert()
    for rows in same:
        assert_matches(model, randn(rows, 3))
    stops(randn(1, 3), naming=".* != 1")


def test_such_a_copy_is_not_checked_unless_the_other_name_is_read():
    def model(x):
        return x.clone().t().reshape(-1).add_(1)

    check(model, randn(6, 3), dynamic=[[0]], others=[(randn(1, 3),)])
