"""Writes that outlast a call, regions, and writes that cannot be told."""

import copy

import pytest
import torch
from acme_ops import X
from kit import Fn, assert_matches, capture, check, convert, open_session, refusal, run, save
from torch import nn


class Cache(nn.Module):
    """A static cache, a running total, and a buffer that is only read."""

    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.zeros(6, 4))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64), persistent=False)
        self.register_buffer("gain", torch.rand(4))

    def forward(self, key, total):
        self.keys.index_copy_(0, self.position, key[None] * self.gain)
        self.position += 1
        total[1:] += key[1:]
        return (self.keys @ key).softmax(0)


@pytest.mark.parametrize("decomposed", [False, True])
def test_a_stateful_model_is_stepped(decomposed):
    model, total = Cache(), torch.zeros(4)
    program = capture(copy.deepcopy(model), torch.randn(4), total)
    torch.export.save(program.run_decompositions() if decomposed else program, "m.pt2")
    graph = convert("--expose-state").graph
    assert [value.name for value in graph.input] == ["key", "total", "keys", "position"]
    assert [value.name for value in graph.output] == [
        "output",
        "keys.updated",
        "position.updated",
        "total.updated",
    ]

    state = total.clone(), model.keys.clone(), model.position.clone()
    for key in torch.randn(5, 4):
        result, keys, position, new_total = run(key, *state)
        state = new_total, keys, position
        torch.testing.assert_close(result, model(key, total))
        torch.testing.assert_close(state, (total, model.keys, model.position))


def test_dropped_writes_are_warned_of():
    model = Cache()
    save(copy.deepcopy(model), X[0], X[1])
    said = refusal("--reset-state", status=0)
    assert all(
        part in said
        for part in ("its state 'keys'", "its input 'total'", "--expose-state", "test_state.py:")
    )
    assert_matches(model, X[0], X[1])


@pytest.mark.parametrize("decomposed", [False, True])
def test_state_is_kept_by_default(decomposed):
    model = Cache()
    program = capture(copy.deepcopy(model), X[0], X[1])
    torch.export.save(program.run_decompositions() if decomposed else program, "m.pt2")
    assert "'keys' is state" in refusal(status=0)
    graph = convert().graph
    assert [value.name for value in graph.output] == ["output", "keys.updated", "position.updated"]

    session, state = open_session(), {}
    for key in torch.randn(3, 4):
        result, *new = session.run(None, {"key": key.numpy(), "total": X[1].numpy(), **state})
        state = dict(zip(["keys", "position"], new, strict=True))
        torch.testing.assert_close(torch.from_numpy(result), model(key, X[1].clone()))


def test_only_what_a_later_run_needs_is_state():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            for name in ("near", "far", "table", "log"):
                self.register_buffer(name, torch.zeros(4))

        def forward(self, x):
            self.table.copy_(torch.arange(4) * x.shape[0])
            self.log += x.sum(0)
            y = x + self.table + self.near
            self.near.copy_(self.far)
            self.far.copy_(x[0])
            return y

    save(Net(), X, dynamic=[[0]])
    assert [value.name for value in convert().graph.input] == ["x", "near", "far"]
    save(nn.BatchNorm1d(4), X)
    assert len(convert().graph.output) == 1


def test_batch_norm_in_training_updates_its_statistics():
    model = nn.BatchNorm1d(4)
    save(copy.deepcopy(model), X)
    convert("--expose-state")
    got = run(X, *model.buffers())
    torch.testing.assert_close(got, [model(X), *model.buffers()])


def test_a_write_that_depends_on_a_size_names_both_lines():
    class Net(nn.Module):
        def forward(self, x):
            y = x.clone()
            y[:, :2].flatten().zero_()
            return y + 1

    rows = torch.export.Dim("rows", min=1)
    torch.export.save(torch.export.export(Net(), (X,), dynamic_shapes=({0: rows},)), "m.pt2")
    said = refusal()
    line = Net.forward.__code__.co_firstlineno
    assert f"the write: aten::zero_ (test_state.py:{line + 2}" in said
    assert f"aten::add.Tensor reads (test_state.py:{line + 3}" in said
    for size in (1, 3):
        convert("--fix-axis", f"x:0={size}")
        assert_matches(Net(), X[:size])


def test_a_write_in_a_no_grad_region_reaches_outside():
    def model(x):
        y = x * 2
        with torch.no_grad():
            y[0].neg_()
            row = y[1]
        row += 1
        return y

    check(model, X)


def test_autocast_casts_what_eager_casts():
    layers = nn.Sequential(nn.Conv1d(3, 3, 1), nn.Linear(4, 4), nn.LayerNorm(4))

    def forward(x):
        with torch.autocast("cpu", dtype=torch.float16):
            y = layers(x)
            with torch.autocast("cpu", enabled=False):
                exact = x @ x.t()
            return y, exact, y + x, torch.einsum("ij,kj->ik", x, y), nn.functional.mse_loss(y, x)

    model = Fn(forward)
    model.layers = layers
    check(model, X, rtol=1e-2, atol=1e-2)
