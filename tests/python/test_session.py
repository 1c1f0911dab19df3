"""A front end in Python drives the core op by op."""

import pytest
import torch
from kit import assert_matches, open_session
from opweave import _core
from opweave._conversion.settings import Settings

FLOAT = _core.ElementType.float32


@pytest.fixture
def session():
    return _core.Session(Settings().options())


def open_input(session):
    rows = session.sizes.symbol("rows", True, 0, None, 3)
    return session.input("x", _core.Recording(FLOAT, [rows, 3], [3, 1])), rows


def write(session, *outputs):
    conversion, _ = session.finish([("", each) for each in outputs])
    assert not conversion.report.has_errors, str(conversion.report)
    conversion.write("m.onnx", False)


def test_a_write_through_a_view_a_branch_and_a_loop(session):
    def eager(x):
        y = x.exp()
        y[:, 1].neg_()
        if y.sum() > 10:
            y.sin_()
        steps = []
        for number in range(x.shape[0]):
            y = y * 0.5 + number
            steps.append(y.sum(0))
        return y, torch.stack(steps)

    def damp():
        call("aten::sin_", [y])
        return []

    def body(number, carried):
        new = call("aten::add.Scalar", [call("aten::mul.Scalar", [carried[0], 0.5]), number])
        return True, [new], [call("aten::sum.dim_IntList", [new, [0]])]

    call = session.call
    x, rows = open_input(session)
    y = call("aten::exp", [x])
    assert (y.dtype, y.sizes[1], x.strides) == (FLOAT, 3, [3, 1])
    call("aten::neg_", [call("aten::select.int", [y, 1, 1])])
    session.branch(call("aten::gt.Scalar", [call("aten::sum", [y]), 10]), damp, list)
    write(session, *session.loop(rows, True, [y], body))
    for x in torch.randn(2, 3) - 3, torch.rand(5, 3) + 2:
        assert_matches(eager, x)


def test_an_assumption_decides_and_stops(session):
    x, rows = open_input(session)
    is_few = session.call("operator::lt", [rows, 5])
    assert session.decide(is_few) is None
    session.assume(is_few, "a test")
    assert session.decide(session.call("operator::ge", [rows, 7])) is False
    write(session, session.call("aten::relu", [x]))
    assert_matches(torch.relu, torch.randn(4, 3))
    with pytest.raises(Exception, match="rows < 5"):
        open_session().run(None, {"x": torch.ones(5, 3).numpy()})


def test_an_operand_ends_with_its_session(session):
    x, _ = open_input(session)
    write(session, x)
    with pytest.raises(RuntimeError, match="finished"):
        assert x.sizes
