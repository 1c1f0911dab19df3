"""Drives the opweave command as its users do, and compares its models with eager PyTorch."""

import contextlib
import copy
import functools
import os
import subprocess
import textwrap
from pathlib import Path

import onnx
import onnxruntime
import torch
from opweave import export
from torch.utils import _pytree as pytree

DYNAMIC = torch.export.Dim.DYNAMIC
# Its torch.export fails on some ops, or records them wrongly.
OLD_TORCH = torch.__version__ < "2.13"

onnxruntime.set_default_logger_severity(4)


class Fn(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *args):
        return self.function(*args)


def module(forward, **parts):
    model = type("Net", (torch.nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        setattr(model, name, part)
    return model.eval()


def opweave(*words, status=0, **env):
    """Run the command, check its exit status, and return all that it printed."""
    command = ["opweave", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env})
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def module_and_shapes(model, dynamic):
    module = model if isinstance(model, torch.nn.Module) else Fn(model)
    shapes = dynamic and tuple(dict.fromkeys(axes, DYNAMIC) for axes in dynamic)
    return module, (shapes,) if shapes and isinstance(module, Fn) else shapes


@contextlib.contextmanager
def _recurrent_weights_put_back(module):
    """These layers renew a list of their weights, which an old torch.export takes for state."""
    with contextlib.ExitStack() as hooks:
        for layer in module.modules() if OLD_TORCH else ():
            if isinstance(layer, torch.nn.RNNBase):
                put_back = functools.partial(setattr, layer, "_flat_weights", layer._flat_weights)
                hooks.enter_context(layer.register_forward_hook(lambda *_, f=put_back: f()))
        yield


def capture(model, *args, dynamic=None):
    """`dynamic` lists, for each argument, the axes whose size is left open."""
    module, shapes = module_and_shapes(model, dynamic)
    with _recurrent_weights_put_back(module):
        return torch.export.export(module, copy.deepcopy(args), dynamic_shapes=shapes)


def save(model, *args, dynamic=None):
    torch.export.save(capture(model, *args, dynamic=dynamic), "m.pt2")


def convert(*flags, **env):
    """Convert m.pt2 to m.onnx, and return the checked model."""
    opweave("convert", "m.pt2", "-o", "m.onnx", *flags, **env)
    onnx.checker.check_model("m.onnx", full_check=True)
    return onnx.load("m.onnx")


def refusal(*flags, status=1, **env):
    return opweave("convert", "m.pt2", "-o", "m.onnx", *flags, status=status, **env)


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from all_nodes(attribute.g)


def op_types(proto):
    return [node.op_type for node in all_nodes(proto.graph)]


def attributes(node):
    return {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}


def dims(value):
    return [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim]


def to_tensor(value):
    """As it crosses the ONNX boundary: numbers as rank 0, complex with a last axis of 2."""
    if not isinstance(value, torch.Tensor):
        return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    value = value.detach().resolve_conj().resolve_neg()
    return (torch.view_as_real(value) if value.is_complex() else value).contiguous()


def open_session(path="m.onnx", optimise=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def open_sessions(path="m.onnx"):
    """One that runs the graph as written, and the one that users get, which rewrites it first."""
    return {"as written": open_session(path, optimise=False), "optimised": open_session(path)}


def run_in(session, *args):
    given = zip(session.get_inputs(), pytree.tree_leaves(args), strict=True)
    feed = {value.name: to_tensor(arg).numpy() for value, arg in given}
    # The runtime's uint64 is NumPy's `ulonglong`, which torch takes only under its other name.
    return [torch.from_numpy(each.view(each.dtype.name)) for each in session.run(None, feed)]


def run(*args):
    """The results that users get. Unless they are random, the optimiser must not change them."""
    written, optimised = (run_in(session, *args) for session in open_sessions().values())
    if not any(op.startswith("Random") for op in op_types(onnx.load("m.onnx"))):
        torch.testing.assert_close(optimised, written, equal_nan=True)
    return optimised


def assert_matches(model, *args, rtol=1e-4, atol=1e-5, sessions=None):
    with torch.no_grad():
        fresh = copy.deepcopy(model) if isinstance(model, torch.nn.Module) else model
        expected = pytree.tree_leaves(fresh(*copy.deepcopy(args)))
    expected = [to_tensor(leaf) for leaf in expected if leaf is not None]
    for label, session in (sessions or open_sessions()).items():
        torch.testing.assert_close(
            run_in(session, *args),
            expected,
            rtol=rtol,
            atol=atol,
            equal_nan=True,
            msg=lambda text, label=label: f"{label}: {text}",
        )


def check(model, *args, dynamic=None, others=(), opsets=(None,), flags=(), **tolerances):
    """Compare with eager at each opset, on `args` and on `others`; return the last model."""
    save(model, *args, dynamic=dynamic)
    for opset in opsets:
        proto = convert(*flags, *(["--opset", opset] if opset else []))
        assert opset in (None, *(o.version for o in proto.opset_import if not o.domain))
        sessions = open_sessions()
        for sample in (args, *others):
            assert_matches(model, *sample, sessions=sessions, **tolerances)
    return proto


def check_directly(model, *args, dynamic=None, others=(), **tolerances):
    """As `check`, but by opweave's own capture."""
    module, shapes = module_and_shapes(model, dynamic)
    export(module.eval(), args, "m.onnx", dynamic_shapes=shapes, capture="direct")
    onnx.checker.check_model("m.onnx", full_check=True)
    for sample in (args, *others):
        assert_matches(model, *sample, **tolerances)
    return onnx.load("m.onnx")


# For what an old torch can run, but not save.
check_on_any_torch = check_directly if OLD_TORCH else check


def write_plugin(body, name="acme"):
    """Make a plugin with the domain com.acme, and return its folder."""
    folder = Path("plugins", name).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    head = f"format: 1\nname: {name}\nversion: 1.0.0\ndomains: {{com.acme: 3}}\n"
    (folder / "plugin.yaml").write_text(head + textwrap.dedent(body))
    return folder


def install(source):
    """Build a plugin against the installed SDK, install it in `stage`, and return its folder."""
    launcher = "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"
    for step in (
        ["-S", source, "-B", "build", "-GNinja", launcher],
        ["--build", "build"],
        ["--install", "build", "--prefix", "stage"],
    ):
        subprocess.run(["cmake", *step], check=True)
    (folder,) = Path("stage/share/opweave/plugins").iterdir()
    opweave("plugin", "check", folder)
    return folder
