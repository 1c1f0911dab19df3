"""State that a module keeps from one call to the next, wherever it keeps it."""

import copy
import dataclasses
import types

import opweave
import pytest
import torch
from kit import Fn, module
from opweave import export
from torch import nn

pytestmark = pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
X = torch.linspace(-3, 3, 4)


def state_names(program):
    outputs = [value.name for value in program.model_proto.graph.output]
    return [name.removesuffix(".updated") for name in outputs if name.endswith(".updated")]


def check_steps(model, names):
    """The model must come through the export untouched, so it is its own reference."""
    fresh = copy.deepcopy(model)
    program, state = export(model, X, verify=True), {}
    assert sorted(state_names(program)) == names
    for x in torch.randn(3, 4):
        result, *updated = program(x, **state)
        state = dict(zip(state_names(program), updated, strict=True))
        torch.testing.assert_close(result, fresh(x))
    return program


def difference(self, x):
    self.previous, before = x * 1, self.previous
    return x - before


def delay(self, x):
    self.previous, before = x, self.previous
    return before


def total(self, x):
    self.previous += x
    return self.previous * 2


def total_through_data(self, x):
    self.previous.data.add_(x)
    return self.previous * 2


@pytest.mark.parametrize("forward", [difference, delay, total])
@pytest.mark.parametrize("kind", [nn.Buffer, torch.clone], ids=["buffer", "attribute"])
@pytest.mark.parametrize("nested", [False, True])
def test_an_attribute(forward, kind, nested):
    inner = module(forward, previous=kind(torch.ones(4)))
    previous = inner.previous
    check_steps(nn.Sequential(inner).eval() if nested else inner, ["0." * nested + "previous"])
    assert inner.previous is previous
    assert torch.equal(previous, torch.ones(4))


def test_a_write_through_data_is_not_lost_in_silence():
    model = module(total_through_data, previous=nn.Buffer(torch.ones(4)))
    check_steps(model, ["previous"])
    with pytest.raises(opweave.CaptureError, match="cannot capture"):
        export(model, X, capture="export")


def test_two_buffers_that_trade_places():
    def forward(self, x):
        self.a, self.b = self.b, self.a + x
        return self.a * x

    check_steps(module(forward, a=nn.Buffer(X + 1), b=nn.Buffer(X * 2)), ["a", "b"])


@dataclasses.dataclass(slots=True)
class Slotted:
    previous: torch.Tensor


@pytest.mark.parametrize("forward", [difference, total])
@pytest.mark.parametrize("kind", [types.SimpleNamespace, Slotted])
def test_a_tensor_in_a_plain_object(forward, kind):
    holder = kind(previous=torch.ones(4))
    check_steps(module(lambda self, x: forward(self.holder, x), holder=holder), ["holder.previous"])
    assert torch.equal(holder.previous, torch.ones(4))


def test_tensors_in_containers():
    def forward(self, x):
        self.pair = self.cell(x, self.pair)
        self.sums["all"] = self.sums["all"] + self.pair[0]
        self.line.append(self.sums["all"])
        return self.line.pop(0) + x

    parts = {"pair": (X * 0, X * 0), "sums": {"all": X * 0}, "line": [X * 1, X * 2]}
    model = module(forward, cell=nn.LSTMCell(4, 4), **parts)
    check_steps(model, ["line.0", "line.1", "pair.0", "pair.1", "sums.all"])
    assert all(getattr(model, name) is part for name, part in parts.items())


def test_a_module_behind_a_function():
    inner = module(difference, previous=nn.Buffer(torch.ones(4)))
    program = export(Fn(lambda x: inner(x)).eval(), X, verify=True)
    assert state_names(program) == ["function.inner.previous"]
    assert torch.equal(inner.previous, torch.ones(4))


def test_a_buffer_that_is_also_reached_through_a_plain_object():
    def forward(self, x):
        self.holder.previous.add_(x)
        return self.sum * 2

    holder = types.SimpleNamespace(previous=torch.ones(4))
    model = module(forward, holder=holder)
    model.register_buffer("sum", holder.previous)
    check_steps(model, ["sum"])


def test_the_static_cache_of_transformers():
    import transformers
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1}
    llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(num_attention_heads=2, **sizes))
    llama.generation_config.cache_implementation = "static"
    model = TorchExportableModuleWithStaticCache(llama, batch_size=1, max_cache_len=8).eval()
    steps = [
        {"input_ids": torch.tensor([[token]]), "cache_position": torch.tensor([position])}
        for position, token in enumerate([5, 9, 2])
    ]
    program, state = export(model, kwargs=steps[0], verify=True), {}
    assert {"key_cache_0", "value_cache_0"} <= set(state_names(program))
    results = []
    for step in steps:
        logits, *updated = program(**step, **state)
        state = dict(zip(state_names(program), updated, strict=True))
        results.append(logits)
    assert not model.key_cache_0.any()
    expected = llama(torch.tensor([[5, 9, 2]]), use_cache=False).logits
    torch.testing.assert_close(torch.cat(results, 1), expected)


def test_state_can_be_reset():
    program = export(module(difference, previous=torch.ones(4)), X, expose_state=False, verify=True)
    torch.testing.assert_close(program(X), (X - 1,))


def test_the_captured_program_keeps_the_state_when_it_is_saved():
    first = export(module(difference, previous=torch.ones(4)), X).exported_program
    torch.export.save(first, "m.pt2")
    assert state_names(export(torch.export.load("m.pt2"), verify=True)) == ["previous"]


def test_caches_and_notes_are_no_state():
    def forward(self, x):
        if self.table is None:
            self.table, self.length = torch.arange(len(x)) * 2, len(x)
        self.last = x.exp()
        self.seen.append(self.last)
        return self.last + self.table

    model = module(forward, table=None, length=0, last=torch.zeros(4), seen=[])
    check_steps(model, [])
    assert (model.table, model.length, model.seen) == (None, 0, [])


def test_state_is_found_where_hooks_do_not_run():
    class Bare(nn.Module):
        forward = __call__ = difference

    model = Bare().eval()
    model.previous = nn.Buffer(torch.ones(4))
    check_steps(model, ["previous"])
    del model.previous
    model.previous = torch.ones(4)
    check_steps(model, ["previous"])
    with pytest.raises(opweave.CaptureError, match="previous"):
        export(model, X, capture="export")


def starts_as_none(self, x):
    before, self.held = x if self.held is None else self.held, x * 1
    return x - before


def grows(self, x):
    self.held = torch.cat([self.held, x])
    return x * self.held.sum()


def counts(self, x):
    self.held += 1
    return x * self.held


def warms_up(self, x):
    self.held += 1
    return x if self.held < 500 else -x


@pytest.mark.parametrize(
    ("forward", "held"), [(starts_as_none, None), (grows, X), (counts, 0), (warms_up, 0)]
)
def test_state_that_no_input_can_hold_is_refused(forward, held):
    model = module(forward, held=held)
    with pytest.raises(opweave.CaptureError, match=r"(?s)leaves in held.*expose_state=False"):
        export(model, X)
    assert model.held is held
    torch.testing.assert_close(export(model, X, expose_state=False)(X), (model(X),))


def test_a_counter_that_only_paces_a_log_is_no_state(capsys):
    def forward(self, x):
        self.calls += 1
        if self.calls % 100 == 0:
            print("a hundred calls")
        return x * 2

    model = module(forward, calls=0)
    torch.testing.assert_close(export(model, X)(X), (X * 2,))
    assert model.calls == 0 and not capsys.readouterr().out
