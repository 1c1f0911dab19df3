"""State that forward keeps outside the model's attributes is never frozen in silence."""

import random
import sys
import types

import numpy as np
import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, assert_matches, module
from opweave import export
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore::opweave.ExportWarning", "ignore:.*side effects")
X = torch.linspace(-3, 3, 4)
SOURCE = """
import random
import numpy as np
import torch

calls, previous, history, tally = 0, torch.zeros(4), [], np.zeros(2)
draws = np.random.default_rng(0)

class Clock:
    ticks = 0

    @classmethod
    def tick(cls):
        cls.ticks += 1
        return cls.ticks

def next_call():
    global calls
    calls += 1
    return calls

def a_number(x):
    return x * next_call()

def a_late_number(x):
    return x * (next_call() < 500)

def a_tensor(x):
    global previous
    before, previous = previous, x * 1
    return x - before

@torch.no_grad()
def a_list(x):
    history.append(x)
    return sum(history)

def a_class(x):
    return x * Clock.tick()

def an_array(x):
    tally[0] += 1
    return x * float(tally[0])

def halved(x, factor=0.5):
    return x * factor

def a_default(x, kept=[]):
    x = halved(x)
    kept.append(1)
    return x * len(kept)

def _counter():
    count = 0

    def counts(x):
        nonlocal count
        count += 1
        return x * count

    return counts

a_closure = _counter()

def pythons_generator(x):
    return x + random.random()

def numpys_generator(x):
    return x + np.random.rand()

def its_own_generator(x):
    return x + draws.normal()

def on_another_path(x):
    global calls
    if x.sum() > 100:
        calls += 1
    return x + calls

def before_a_decision(x):
    y = x * next_call()
    return y if y.sum() > 0 else -y
"""
NAMED = {
    "a_number": "calls",
    "a_late_number": "calls",
    "a_tensor": "previous",
    "a_list": "history",
    "a_class": "an attribute of Clock",
    "an_array": "tally",
    "a_default": "a default of a_default",
    "a_closure": "count",
    "pythons_generator": "the random generator 'random'",
    "numpys_generator": "the random generator 'random'",
    "its_own_generator": "the random generator 'draws'",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Each call gives the user's code as it is before any call."""

    def fresh():
        (path := tmp_path / "stateful.py").write_text(SOURCE)
        loaded = types.ModuleType("stateful")
        loaded.__file__ = str(path)
        monkeypatch.setitem(sys.modules, "stateful", loaded)
        exec(compile(SOURCE, path, "exec"), vars(loaded))
        random.seed(0)
        np.random.seed(0)
        return loaded

    return fresh


@pytest.mark.parametrize("capture", ["auto", "export"])
@pytest.mark.parametrize("name", NAMED)
def test_it_is_refused_and_left_as_it_was(load, name, capture):
    first = getattr(load(), name)(X)
    model = Fn(getattr(load(), name))
    with pytest.raises(opweave.CaptureError, match=rf"(?s)leaves in {NAMED[name]},.*expose_state"):
        export(model, X, capture=capture)
    torch.testing.assert_close(export(model, X, capture=capture, expose_state=False)(X), (first,))
    torch.testing.assert_close(model(X), first)


def test_a_path_that_the_example_does_not_take(load):
    with pytest.raises(opweave.CaptureError, match="leaves in calls"):
        export(Fn(load().on_another_path), X)


def test_each_run_of_a_capture_starts_afresh(load):
    program = export(Fn(load().before_a_decision), X, expose_state=False)
    torch.testing.assert_close(program(X + 1), (X + 1,))


def test_hooks_and_other_modules_are_followed(load):
    code, layer = load(), nn.Linear(4, 4)
    layer.register_forward_hook(lambda _module, _args, y: y * code.next_call())
    with pytest.raises(opweave.CaptureError, match="leaves in calls"):
        export(layer, X)


def test_a_set_that_the_model_holds():
    def forward(self, x):
        is_first = not self.seen
        self.seen.add("called")
        return x * is_first

    with pytest.raises(opweave.CaptureError, match="leaves in seen"):
        export(module(forward, seen=set()), X)


def test_caches_and_notes_stay_as_one_call_leaves_them():
    def forward(x):
        notes.append(torch.compiler.is_exporting())
        y = x + ramps.setdefault(4, torch.arange(4.0))
        return y if len(x) > 2 else -y

    notes, ramps = [], {}
    export(Fn(forward), X[None], "m.onnx", dynamic_shapes=(({0: DYNAMIC},),))
    assert notes == [True] and list(ramps) == [4]
    assert_matches(forward, X.expand(3, 4))


def test_only_methods_that_forward_names_are_followed():
    class Unreadable(list):
        def __iter__(self):
            raise AssertionError("the data set was read")

    class Net(nn.Module):
        def data(self):
            return examples

        def count(self):
            calls.append(1)
            return len(calls)

        def forward(self, x):
            return x * self.count()

    examples, calls = Unreadable(), []
    with pytest.raises(opweave.CaptureError, match="leaves in calls"):
        export(Net(), X)
