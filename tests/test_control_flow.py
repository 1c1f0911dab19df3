import pytest
import torch
from kit import DYNAMIC, Fn, assert_matches, check, convert, op_types, run
from opweave import export
from torch import _higher_order_ops as higher_order_ops
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop


def check_rows(function, **options):
    others = [(torch.rand(5, 4),), (-torch.rand(2, 4),), (torch.randn(7, 4),)]
    return check(function, torch.randn(3, 4), dynamic=[[0]], others=others, **options)


def test_branches_use_weights_and_sizes():
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 4)

        def forward(self, x):
            def inner(v):
                return torch.cond(v.sum() > 0, self.layer, lambda w: w * w.shape[0], (v,))

            return torch.cond(x.shape[0] > 4, inner, torch.cos, (x,))

    assert op_types(check_rows(Net(), opsets=[16, None])).count("If") == 2


def test_branches_return_complex_values_and_unequal_sizes():
    def branch(x):
        z = torch.complex(x, x.flip(1))
        pair = torch.cond(x.sum() > 0, lambda: (z * z, x[:, :1] + 1), lambda: (-z, x[:, :3] + 2))
        return pair[0].abs(), pair[1].flatten()

    check_rows(branch)


def test_a_constant_predicate_leaves_no_branch():
    def branch(x):
        return torch.cond(torch.ones(1).bool(), torch.sin, torch.cos, (x,))

    assert op_types(check_rows(branch)) == ["Sin"]


def test_a_loop_runs_any_number_of_times():
    def halve(x):
        def body(count, v, z):
            return count + 1, torch.cond(count % 2 == 0, lambda: v / 2, lambda: v - 1), z * 1j

        start = torch.tensor(0), x * 40, torch.complex(x, -x)
        return while_loop(lambda count, v, z: v.max() > 1, body, start)

    check_rows(halve, opsets=[16, None])


@pytest.mark.not_on_old_torch("cannot record a map within a scan")
def test_scan_and_map_nest():
    def nested(x):
        def step(state, row):
            scaled = map_rows(lambda item, rows: item * rows.sum(), row, x)
            return (state * 0.5 + scaled).tanh(), (state + 1, x[:, 0] * row[0])

        return scan(step, torch.zeros(4), x), scan(
            lambda s, c: (s + c, s * c), x[:, 0] * 1, x, dim=1
        )

    check_rows(nested, opsets=[16, None])


@pytest.mark.not_on_old_torch("fixes the rows of a map")
def test_no_rows_give_an_empty_result_of_the_right_shape():
    def outer(x, y):
        return map_rows(lambda row, y: row[:, None] * y, x, y)

    shapes = (({0: torch.export.Dim("rows", min=0)}, {0: DYNAMIC}),)
    example = torch.ones(3, 4), torch.ones(5)
    torch.export.save(torch.export.export(Fn(outer), example, dynamic_shapes=shapes), "m.pt2")
    convert()
    assert run(torch.ones(0, 4), torch.ones(6))[0].shape == (0, 4, 6)
    assert_matches(outer, torch.randn(2, 4), torch.randn(6))


@pytest.mark.not_on_old_torch("allows no write in an arm")
def test_an_arm_may_write_to_its_operand():
    def branch(x):
        y = x.clone()
        with torch.no_grad():
            z = torch.cond(x.sum() > 0, lambda v: v.neg_() + 1, lambda v: v * 2, (y,))
        return y, z

    with torch.no_grad():
        check_rows(branch)


@pytest.mark.skipif(not hasattr(higher_order_ops, "switch"), reason="torch has no switch")
def test_switch_takes_the_arm_of_its_index():
    def choose(index, x):
        return higher_order_ops.switch(index, [torch.sin, torch.cos, torch.neg], (x,))

    # From Python, as torch cannot save a program with a switch.
    export(Fn(choose), (torch.tensor(1), torch.randn(3)), "m.onnx")
    for index in (-1, 0, 1, 2, 7):
        assert_matches(choose, torch.tensor(index), torch.randn(3))
