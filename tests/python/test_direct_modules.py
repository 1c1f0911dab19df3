"""A direct capture takes a module's weights, state and arguments, and leaves them as they were."""

import collections
import contextlib
import copy
import dataclasses
import functools
import subprocess
import sys
import threading
import warnings

import onnx
import opweave
import pytest
import torch
from direct_kit import check, export, refusal
from kit import module, op_types, open_session, write_plugin
from opweave import builder
from torch import nn, randn


def test_weights_keep_their_names_and_can_be_replaced():
    model = nn.Sequential(nn.Embedding(5, 4), nn.LayerNorm(4), nn.Linear(4, 5, bias=False))
    model[2].weight = model[0].weight
    program = check(model, torch.tensor([1]), torch.tensor([4, 0]), optimize=False)
    names = {each.name for each in onnx.load("m.onnx").graph.initializer}
    assert {"0.weight", "1.weight", "1.bias"} <= names and "2.weight" not in names
    assert len(opweave.verify(program).shapes) > 1
    other = copy.deepcopy(model)
    other[1].bias.data.normal_()
    program.apply_weights({"1.bias": other[1].bias})
    torch.testing.assert_close(program(torch.tensor([2, 3]))[0], other(torch.tensor([2, 3])))


def test_the_exported_program_is_captured_on_demand():
    program = export(nn.Linear(4, 2), randn(3, 4))
    assert program.exported_program.module()(randn(5, 4)).shape == (5, 2)


def test_weights_on_the_meta_device():
    with torch.device("meta"):
        model, x = nn.Linear(4, 2), randn(3, 4)
    export(model, x, export_params=False)
    assert [each.name for each in onnx.load("m.onnx").graph.input] == ["input", "weight", "bias"]


@pytest.mark.parametrize("assigns", [False, True])
def test_state(assigns):
    def forward(self, x):
        self.seen = x
        self.total = self.total + x.sum(0)
        return x * self.total

    def writes(self, x):
        self.total.data.add_(x.sum(0))
        return x * self.total[0].item()

    total = torch.ones(4)
    model = module(forward if assigns else writes, total=total)
    with pytest.warns(opweave.ExportWarning, match="'total' is state"):
        program = export(model, randn(3, 4))
    assert model.total is total and total.tolist() == [1] * 4 and not hasattr(model, "seen")
    opweave.verify(program)


def test_state_that_is_handed_on():
    def forward(self, x):
        y = x + self.older
        self.older, self.last = self.last, x
        return y

    with pytest.warns(opweave.ExportWarning, match="is state"):
        export(module(forward, last=torch.ones(3), older=torch.zeros(3)), randn(3), axes=())
    outputs = [each.name for each in open_session().get_outputs()]
    assert outputs == ["output", "last.updated", "older.updated"]


def test_state_that_cannot_be_kept_is_refused():
    def forward(self, x):
        self.calls += 1
        return x * self.calls

    assert "calls" in refusal(module(forward, calls=0), randn(3))


@dataclasses.dataclass
class Pair:
    left: torch.Tensor
    right: torch.Tensor


class Cache:
    def __init__(self, keys):
        self.keys, self.is_full = [keys], False


def test_any_containers():
    def forward(self, pair, cache, more):
        cache.keys.append(pair.left + more["gain"])
        cache.is_full = True
        return Pair(pair.right * 2, cache.keys[0].exp()), cache

    def arguments():
        return Pair(randn(3), randn(3)), Cache(randn(2)), collections.UserDict(gain=randn(3))

    model, example, other = module(forward), arguments(), arguments()
    program = opweave.export(model, example, "m.onnx", capture="direct", verify=True)
    names = [each.name for each in open_session().get_inputs()]
    assert names == ["pair_left", "pair_right", "cache_keys_0", "more_gain"]
    assert len(example[1].keys) == 1 and not example[1].is_full
    got = program(*other)
    pair, cache = model(*other)
    torch.testing.assert_close(got, (pair.left, pair.right, *cache.keys))


def test_module_rows_and_functions():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    plugin = write_plugin("modules: [{class: torch.nn.modules.activation.Tanh, node: com.acme::T}]")
    export(model, randn(1, 4), plugins=[plugin])
    assert op_types(onnx.load("m.onnx")) == ["Gemm", "T", "Gemm"]
    check(model, randn(1, 4), randn(2, 4), export_modules_as_functions={nn.Linear})
    assert op_types(onnx.load("m.onnx")) == ["Linear", "Tanh", "Linear"]


def test_verify_names_the_op_that_diverges():
    table = {torch.ops.aten.sin.default: lambda x: builder.onnx.Cos(x)}
    with pytest.raises(opweave.VerificationError, match=r"aten::sin \(test_direct_modules.py:\d+"):
        export(lambda x: x.exp().sin() * 2, randn(3), custom_translation_table=table, verify=True)


def test_a_tensor_left_in_a_cache_goes_on_working():
    @functools.cache
    def ramp(count):
        return torch.arange(count) * 2.0

    for _ in range(2):
        check(lambda x: x + ramp(4), randn(1, 4), randn(2, 4))


@pytest.mark.parametrize("error", [None, KeyboardInterrupt])
def test_all_is_left_as_it_was(error):
    def forward(self, x):
        thread = threading.Thread(target=lambda: seen.append(self.layer(torch.ones(4)).tolist()))
        thread.start()
        thread.join()
        self.layer.bias.add_(1)
        y = self.layer(x.mul_(len(x))) + torch.rand(4)
        if error:
            raise error
        return y

    def state():
        flags = torch.compiler.is_exporting(), torch.is_grad_enabled(), nn.Module.__call__
        return (
            flags,
            forward.__code__,
            x.tolist(),
            torch.get_rng_state().tolist(),
            model.layer(x).tolist(),
        )

    model, x, seen = module(forward, layer=nn.Linear(4, 4)), randn(3, 4), []
    before = state()
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(KeyboardInterrupt):
        export(model, x)
    assert state() == before and seen[0] == model.layer(torch.ones(4)).tolist()


def test_it_imports_nothing_heavy():
    script = """if True:
        import sys, torch, opweave
        layer = torch.nn.TransformerEncoderLayer(8, 2, 8).eval()
        opweave.export(layer, torch.ones(1, 1, 8), dynamic_shapes=({0: "t"},), capture="direct")
        assert not {"sympy", "torch._dynamo", "onnx"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_layer_that_is_moved_to_where_it_is():
    def forward(self, x):
        return self.layer.to(x.dtype)(x)

    check(module(forward, layer=nn.Linear(4, 2)), randn(1, 4), randn(3, 4))
