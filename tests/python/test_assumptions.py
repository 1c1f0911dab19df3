"""What torch.export assumes of sizes either holds, or stops the model."""

import functools

import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, dims, op_types
from torch import nn
from torch.export import Dim

pytestmark = pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
export = functools.partial(opweave.export, capture="export")


class Branch(nn.Module):
    def __init__(self, condition):
        super().__init__()
        self.condition = condition

    def forward(self, x, parts):
        holds = self.condition(x.shape[0], parts["y"].shape[0])
        return x.sum() + parts["y"].sum() * (2 if holds else 3)


def arguments(n, m):
    return torch.rand(n), {"y": torch.rand(m)}


def captured(model, way, shapes):
    args = arguments(8, 4)
    if way == "module":
        return export(model, args, dynamic_shapes=shapes)
    exported = torch.export.export(model, args, dynamic_shapes=shapes, strict=way == "strict")
    if way == "loaded":
        torch.export.save(exported, "m.pt2")
        exported = torch.export.load("m.pt2")
    return export(exported)


# Each with sizes at which it is as in the example, and sizes at which it is not.
CONDITIONS = {
    "bound": (lambda n, m: n > 16, (16, 4), (17, 4)),
    "remainder": (lambda n, m: n % 4 == 0, (12, 5), (10, 4)),
    "unequal": (lambda n, m: n == m, (9, 4), (5, 5)),
    "multiple": (lambda n, m: n == 2 * m, (6, 3), (7, 3)),
    "product": (lambda n, m: n * m < 50, (7, 7), (10, 5)),
    "float": (lambda n, m: n / m > 1.5, (7, 4), (6, 4)),
    "root": (lambda n, m: n**0.5 > 2.5, (7, 4), (6, 4)),
}


@pytest.mark.parametrize("name", CONDITIONS)
@pytest.mark.parametrize("way", ["module", "program", "strict", "loaded"])
def test_a_branch_on_sizes(name, way):
    condition, inside, outside = CONDITIONS[name]
    model = Branch(condition).eval()
    program = captured(model, way, ({0: DYNAMIC}, {"y": {0: DYNAMIC}}))
    args = arguments(*inside)
    torch.testing.assert_close(program(*args)[0], model(*args))
    with pytest.raises(Exception, match="check that"):
        program(*arguments(*outside))


def test_a_branch_on_a_derived_size():
    model = Branch(lambda n, m: n % 8 == 0).eval()
    program = captured(model, "module", ({0: 2 * Dim("half")}, {"y": None}))
    args = arguments(16, 4)
    torch.testing.assert_close(program(*args)[0], model(*args))
    with pytest.raises(Exception, match="check that"):
        program(*arguments(12, 4))


def test_a_sum_of_sizes_may_be_short_unless_the_model_wants_it_long():
    def forward(past, new, mask, least):
        both = torch.cat([past, new])
        holds = both.shape[0] <= mask.shape[0] and mask.shape[0] >= least
        return both.sum() + mask.sum() * (2 if holds else 3)

    args, shapes = tuple(map(torch.ones, (5, 3, 8))), ((*[{0: DYNAMIC}] * 3, None),)
    short = tuple(map(torch.ones, (0, 1, 1)))
    program = export(Fn(forward).eval(), (*args, 0), dynamic_shapes=shapes)
    assert program(*short)[0] == 3
    with pytest.raises(Exception, match="check that"):
        export(Fn(forward).eval(), (*args, 6), dynamic_shapes=shapes)(*short)


def test_checks_are_stated_and_can_be_left_out():
    model = Fn(lambda x: x * 2 if x.shape[0] > 16 else x * 3).eval()
    with pytest.warns(opweave.ExportWarning, match="rows.*16") as caught:
        program = export(model, torch.ones(3), dynamic_shapes=(({0: "rows"},),), checks=False)
    assert op_types(program.model_proto) == ["Mul"]
    assert not any("--" in str(each.message) for each in caught)


class Layouts(nn.Module):
    """Nothing here branches, but PyTorch's shape functions ask whether the batch is 1."""

    def __init__(self):
        super().__init__()
        self.widen, self.mix, self.linear = nn.Conv2d(4, 8, 1), nn.Conv2d(4, 4, 1), nn.Linear(4, 4)

    def forward(self, x):
        x = self.mix(self.widen(x).contiguous(memory_format=torch.channels_last).chunk(2, 1)[0])
        y = self.linear(x.flatten(2).transpose(1, 2)).transpose(1, 2).reshape(x.shape)
        return ((y + x) / 1.0).flatten(1)


def attend(x):
    return nn.functional.scaled_dot_product_attention(x, x, x, is_causal=bool(x.shape[2] > 1))


@pytest.mark.parametrize(
    ("model", "shape", "axes"),
    [
        (Layouts(), (1, 4, 8, 8), [0, 2, 3]),
        (nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), (1, 6, 8), [0]),
        (Fn(attend), (2, 2, 1, 4), [2]),
        (Fn(lambda x: x.t().reshape(-1) * 2 if x.shape[0] else x.flatten()), (0, 3), [0]),
    ],
)
def test_an_example_of_size_one_or_zero_serves_all_sizes(model, shape, axes):
    names = {"input_names": ["x"], "dynamic_axes": {"x": axes}}
    with torch.no_grad():
        program = export(model.eval(), torch.randn(shape), **names)
    for size in shape[axes[0]], 2, 3:
        x = torch.randn([size if axis == axes[0] else n for axis, n in enumerate(shape)])
        torch.testing.assert_close(program(x)[0], model(x), rtol=1e-4, atol=1e-5)


def alone(x):
    return x * (2 if x.shape[0] == 1 else 3)


def several(x):
    return x * (3 if x.shape[0] > 1 else 2)


def test_a_named_range_that_leaves_only_size_one_is_refused():
    with pytest.raises(opweave.CaptureError, match="give a larger example"):
        export(Fn(several).eval(), torch.zeros(1, 2), dynamic_shapes=(({0: Dim("rows")},),))


@pytest.mark.parametrize(
    ("function", "declared"), [(alone, DYNAMIC), (alone, Dim("rows")), (several, DYNAMIC)]
)
def test_a_model_that_treats_size_one_apart_takes_only_that(function, declared):
    with pytest.warns(opweave.ExportWarning):
        program = export(Fn(function).eval(), torch.zeros(1, 2), dynamic_shapes=(({0: declared},),))
    torch.testing.assert_close(program(torch.ones(1, 2))[0], torch.full((1, 2), 2.0))
    with pytest.raises(Exception, match=r"check that|invalid dimensions"):
        program(torch.ones(3, 2))


def test_a_step_of_one_token_keeps_its_mask_related():
    def step(past, new, mask):
        scale = 1.0 if new.shape[0] == 1 else new.new_ones(())
        return torch.cat([past, new]) * mask * scale

    shapes = ({0: "past"}, {0: "new"}, {0: "all"})
    args = torch.randn(5), torch.randn(1), torch.randn(6)
    program = export(Fn(step).eval(), args, dynamic_shapes=(shapes,), verify=True)
    assert dims(program.model_proto.graph.input[1]) == ["new"]
