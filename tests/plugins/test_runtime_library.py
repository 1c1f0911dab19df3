"""Fallback nodes run in a plain session of ONNX Runtime, from Python and from C++."""

import os
import subprocess
from pathlib import Path

import onnx
import onnxruntime
import opweave
import pytest
import torch
from acme_ops import X, bump, halve, swish
from kit import Fn, assert_matches, capture, convert, op_types, run_in, save
from opweave import testing
from torch import Tensor
from torch.library import custom_op

pytestmark = pytest.mark.runs_fallback

LIBRARY = torch.library.Library("runs", "FRAGMENT")


def define(signature, function):
    """For signatures that custom_op cannot write."""
    name = LIBRARY.define(signature)
    LIBRARY.impl(name, function, "CompositeExplicitAutograd")
    return getattr(torch.ops.runs, name)


def mix(xs, gap, dims, weights, flag, label, dtype):
    total = sum(x * weight for x, weight in zip(xs, weights, strict=True))
    total = total if gap is None else total + gap
    return (total * len(label)).sum(dims, flag, dtype=dtype)


mixed = define(
    "mixed(Tensor[] xs, Tensor? gap, int[] dims, float[] weights, bool flag, str label, "
    "ScalarType? dtype) -> Tensor",
    mix,
)
holes = define(
    "holes(Tensor?[] xs, Tensor[] none, int[][] rows, str[] words) -> Tensor[]",
    lambda xs, none, rows, words: [
        x * rows[i][-1] + len(none) + len(words[0]) for i, x in enumerate(xs) if x is not None
    ],
)
defaulted = define(
    'defaulted(Tensor x, int[2] pair=3, str text="a, \\"b)", *, float low=-1e-05, '
    "float? high=2.5, bool flag=True) -> Tensor",
    lambda x, pair=(3, 3), text='a, "b)', low=-1e-5, high=2.5, flag=True: (
        x * sum(pair) + len(text) + low * 1e5 + (high or 9) + flag
    ),
)
scaled = define(
    "scaled(Tensor x, Scalar by, Scalar[] more, *, Scalar less=2) -> Tensor",
    lambda x, by, more, less=2: x * by + sum(more) - less,
)
made = define(
    "made(SymInt n, Device device, Layout layout, MemoryFormat format) -> Tensor",
    lambda n, device, layout, format: torch.full((n,), 2.0, device=device, layout=layout),
)
counted = define("counted(Tensor x) -> (Tensor, SymInt)", lambda x: (x + 1, x.shape[0] * 2))
parted = define("parted(Tensor x) -> (Tensor, Tensor[])", lambda x: (x + 1, [x * 2, x[0] * 3]))
turned = define("turned(Tensor z) -> Tensor", lambda z: (z * 2j).conj().mT)
shift = define("shift(Tensor x, float by=0.5) -> Tensor", lambda x, by=0.5: x + by)


@custom_op("runs::grow", mutates_args=["xs", "spare"])
def grow(xs: list[Tensor], spare: Tensor | None, x: Tensor) -> Tensor:
    for each in xs:
        each.mul_(2)
    return x + xs[0]


grow.register_fake(lambda xs, spare, x: torch.empty_like(x))


def written(x):
    a, b = x + 1, x + 2
    bump(a[0], 3.0)
    return grow([a, b], None, x) + a * b


def session(path="m.onnx"):
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(opweave.runtime_library()))
    return onnxruntime.InferenceSession(path, options)


def export(function, *args, **options):
    shapes = {"dynamic_shapes": (({0: "rows"},),), **options}
    return opweave.export(Fn(function).eval(), args, "m.onnx", fallback="aten", **shapes)


CASES = {
    "custom": lambda x: swish(halve(x), 0.7).relu(),
    "aten": lambda x: torch.complex(x, x).asin().abs().sum(),
    "unused_result": lambda x: torch.linalg.ldl_factor(x.mT @ x * 1j + torch.eye(4))[0].abs(),
    "kinds": lambda x: mixed([x, x[0].int()], None, [0], [0.5, 2], True, "abc", torch.float64),
    "optional": lambda x: mixed([x], x * 3, [0, 1], [1.0], False, "", None),
    "lists": lambda x: holes([x, None, x + 1], [], [[1, 2], [], [5]], ["four"]),
    "defaults": lambda x: defaulted(x) + defaulted(x, flag=False) * defaulted(x, high=None),
    "scalars": lambda x: scaled(x, 1.5, [1, 2]) + scaled(x.long(), 3, [], less=x.shape[0]),
    "no_tensor": lambda x: made(x.shape[0], "cpu", torch.strided, torch.contiguous_format) + x.mT,
    "number_result": lambda x: counted(x)[0] * counted(x)[1],
    "mixed_results": parted,
    "complex": lambda x: turned(torch.complex(x, x * x)),
    "half": lambda x: halve(x.half()).float() + halve(x.bfloat16()).float(),
    "empty": lambda x: halve(x[:, :0]),
    "writes": written,
    "branch": lambda x: torch.cond(x.sum() < 1, lambda v: halve(v) + 1, torch.exp, (x,)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_plain_session_matches_eager(name):
    assert "ATen" in testing.op_types(export(CASES[name], X))
    sessions = {"plain": session()}
    for x in (X, torch.rand(5, 4)):
        assert_matches(CASES[name], x, sessions=sessions)


@pytest.mark.parametrize("name", ["custom", "defaults", "kinds"])
def test_the_command_needs_no_signature(name):
    save(CASES[name], X)
    convert("--fallback", "aten")
    assert_matches(CASES[name], X, sessions={"plain": session()})


def test_a_result_of_none_verifies():
    op = define("partly(Tensor x) -> (Tensor?, Tensor)", lambda x: (None, x + 1))
    assert len(opweave.verify(export(lambda x: op(x)[1].relu(), X)).shapes) == 4


def test_an_op_gets_a_copy_of_its_input():
    kept = []

    def spoil(x):
        kept.append(x.add_(1))
        return x + 0

    op = define("spoil(Tensor x) -> Tensor", spoil)
    export(lambda x: op(x.clone()), X.clone())
    x, opened = X.clone(), session()
    for given in (x, x * 2):
        run_in(opened, given)
    assert x.equal(X) and kept[-2].equal(X + 1)


def edit(**attributes):
    model = onnx.load("m.onnx")
    for attribute in model.graph.node[0].attribute:
        attribute.s = attributes.get(attribute.name, attribute.s.decode()).encode()
    onnx.save(model, "m.onnx")


def fail(x, by):
    raise ValueError("out of cheese")


@pytest.mark.parametrize(
    "signature, function, cause",
    [
        ("renamed(Tensor x, float beta) -> Tensor", None, "no argument 'by'"),
        ("grown(Tensor x, float by, int n) -> Tensor", None, "lacks the argument 'n'"),
        ("retyped(Tensor x, int by) -> Tensor", None, "'by' does not fit"),
        ("listed(Tensor[] x, float by) -> Tensor", None, "'x' does not fit"),
        ("writing(Tensor(a!) x, float by) -> Tensor", lambda x, by: x + 1, "gives 2 results"),
        ("wider(Tensor x, float by) -> Tensor", lambda x, by: x.double(), "is float64"),
        ("failing(Tensor x, float by) -> Tensor", fail, "out of cheese"),
    ],
    ids=lambda given: given.partition("(")[0] if isinstance(given, str) else "",
)
def test_an_op_that_has_changed_is_named(signature, function, cause):
    export(shift, X)
    name = "runs::" + define(signature, function or fail).__name__
    edit(operator=name)
    with pytest.raises(Exception, match=f"(?s){name}: .*{cause}"):
        run_in(session(), X)


def test_an_op_that_is_not_defined_is_named():
    export(shift, X)
    edit(operator="runs::absent")
    with pytest.raises(Exception, match=r"runs::absent: .*import the module"):
        session()


# As the first release wrote them: no `arguments`, and a sequence for a list, no name for None.
STORED = """
<ir_version: 10, opset_import: ["" : 21, "org.pytorch.aten" : 1]>
stored (float[3,4] args_0) => (double[1,4] mixed)
<int64[1] dims = {0}, double[2] weights = {0.5, 2}, bool flag = {1}, string label = {"abc"},
 string dtype = {"float64"}, float[3,4] halve>
{
  halve = org.pytorch.aten.ATen <operator = "acme::halve", overload_name = ""> (args_0)
  xs = SequenceConstruct (args_0, halve)
  mixed = org.pytorch.aten.ATen <operator = "runs::mixed", overload_name = ""> (
    xs, "", dims, weights, flag, label, dtype)
}
"""


@pytest.mark.parametrize("is_external", [False, True])
def test_stored_models_still_verify(is_external):
    def model(x, label="abc"):
        return mixed([x, halve(x)], None, [0], [0.5, 2], True, label, torch.float64)

    stored = onnx.parser.parse_model(STORED)
    weights = stored.graph.initializer[1]
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights), "weights"))
    os.mkdir("stored")
    onnx.save(stored, "stored/m.onnx", save_as_external_data=is_external, size_threshold=0)
    assert opweave.verify("stored/m.onnx", capture(model, X + 1)).shapes == [[(3, 4)]]
    with pytest.raises(opweave.VerificationError, match="not PyTorch's"):
        opweave.verify("stored/m.onnx", capture(lambda x: model(x, "ab"), X + 1))


STORED_WITH_A_SEQUENCE = """
<ir_version: 8, opset_import: ["": 17, "org.pytorch.aten": 1]>
stored (float[n,4] args_0) => (float[?,?] block_diag) <int64 two = {2}> {
    pieces = SplitToSequence (args_0, two)
    block_diag = org.pytorch.aten.ATen <operator = "block_diag", overload_name = ""> (pieces)
}
"""


@pytest.mark.parametrize("rows", [1, 5])
def test_a_stored_sequence_of_any_length_still_verifies(rows):
    onnx.save(onnx.parser.parse_model(STORED_WITH_A_SEQUENCE), "m.onnx")
    program = capture(lambda x: torch.block_diag(*x.split(2)), torch.randn(rows, 4))
    assert opweave.verify("m.onnx", program).shapes == [[(rows, 4)]]


def test_from_cpp():
    prefix = Path(os.environ["CONDA_PREFIX"])
    source = Path(__file__).with_name("fallback_host.cpp")
    headers = [f"-isystem{prefix}/include{each}" for each in ("", "/onnxruntime/core/session")]
    subprocess.run(["ccache", "g++", "-std=c++20", *headers, "-c", source], check=True)
    subprocess.run(["g++", "fallback_host.o", "-lonnxruntime", "-ltorch_cpu"], check=True)
    x = torch.tensor([[1.0, 2], [3, 4]])

    def run(function):
        export(function, x, dynamic_shapes=None, input_names=["x"], output_names=["y"])
        command = ["./a.out", opweave.runtime_library(), "m.onnx"]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def model(x):
        return (shift(x, 0.25) * 1j).asin().imag.flatten()

    printed = run(model)
    assert op_types(onnx.load("m.onnx")).count("ATen") == 2
    torch.testing.assert_close(torch.tensor([*map(float, printed.split())]), model(x))
    assert "runs only in Python" in run(lambda x: scaled(x, 2, []))


def undefined_symbols(path):
    command = ["nm", "--dynamic", "--undefined-only", "--demangle", "--just-symbols", path]
    return subprocess.check_output(command, text=True).splitlines()


def test_only_the_library_links_libtorch_and_nearly_all_by_its_stable_interface():
    def of_torch(path):
        marks = ("c10::", "at::", "torch", "caffe2")
        return [name for name in undefined_symbols(path) if any(m in name for m in marks)]

    library = opweave.runtime_library()
    assert of_torch(opweave._core.__file__) == of_torch(library.parents[1] / "bin/opweave") == []
    assert sorted(name.partition("(")[0] for name in of_torch(library) if "::" in name) == [
        "c10::Dispatcher::findSchema",
        "c10::Dispatcher::realSingleton",
        "c10::OperatorHandle::~OperatorHandle",
        "c10::impl::OperatorEntry::dumpState[abi:cxx11]",
    ]
