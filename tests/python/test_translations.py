"""Translations written in Python, and PyTorch's decompositions as the last resort."""

import onnxscript
import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, attributes, dims, op_types, open_session
from onnx import ValueInfoProto, helper
from onnxscript import opset10, opset11, opset18
from opweave import builder
from torch.nn import functional

aten = torch.ops.aten
X = torch.linspace(-3, 3, 12).reshape(3, 4)
ROWS = (({0: DYNAMIC},),)

library = torch.library.Library("tests_python", "FRAGMENT")
library.define("blend(Tensor x, float weight=0.25, *, bool flip=False) -> Tensor")
library.impl("blend", lambda x, weight=0.25, flip=False: x * weight + 1, "CPU")
torch.library.register_fake("tests_python::blend", lambda x, *_, **__: x.clone(), lib=library)
library.define("composite(Tensor x) -> (Tensor, Tensor)")
library.impl("composite", lambda x: (x.sin() * 2, x.sum(0)), "CompositeImplicitAutograd")
library.define("hopeless(Tensor x) -> Tensor")
library.impl("hopeless", lambda x: ours.blend(x) + 1, "CompositeImplicitAutograd")
ours = torch.ops.tests_python


def export(function, table=None, *, args=(X,), **options):
    return opweave.export(Fn(function).eval(), args, custom_translation_table=table, **options)


@pytest.mark.parametrize("dynamo", [True, False])
def test_a_function_on_the_builder(dynamo):
    @builder.translation
    def blend(x, weight):
        rows, _ = x.shape
        return builder.onnx.Add(builder.aten.reshape(x * weight, [rows, 4]), 1)

    axes = {"args_0": [0]}
    export(
        lambda x: ours.blend(x, 0.5),
        {ours.blend: blend},
        dynamic_axes=axes,
        dynamo=dynamo,
        verify=True,
    )


def test_an_argument_is_not_dropped():
    table = {ours.blend.default: builder.translation(lambda x: x * 0.25 + 1)}
    export(ours.blend, table, verify=True)
    with pytest.raises(opweave.ConversionError, match="no parameter for 'flip'"):
        export(lambda x: ours.blend(x, flip=True), table)


def test_a_custom_domain_on_the_builder():
    acme = builder.Namespace("com.acme", version=2)
    table = {aten.relu.default: builder.translation(lambda x: acme.Ramp(x, slopes=[0.5, 1.0]))}
    proto = export(torch.relu_, table).model_proto
    assert attributes(proto.graph.node[0]) == {"slopes": [0.5, 1.0]}
    assert {each.domain: each.version for each in proto.opset_import}["com.acme"] == 2


def test_a_bug_is_raised_and_a_decline_is_reported():
    def decline(x):
        raise builder.Declined("not today")

    with pytest.raises(ZeroDivisionError):
        export(torch.relu, {aten.relu.default: builder.translation(lambda x: 1 / 0)})
    with pytest.warns(opweave.ExportWarning, match="not today"):
        export(torch.relu, {aten.relu.default: builder.translation(decline)}, verify=True)


def test_a_value_does_not_outlive_its_translation():
    kept = []
    export(torch.relu, {aten.relu: builder.translation(lambda x: kept.append(x) or x)})
    with pytest.raises(ValueError, match="after its translation"):
        _ = kept[0].dtype


@pytest.mark.parametrize("opset", [11, 18, 23])
def test_onnxscript_nodes_of_other_opsets_keep_their_meaning(opset):
    def softmax(self, dim, dtype=None):
        shifted = self - opset11.ReduceMax(self, axes=[dim])
        left, right = opset18.Split(opset18.Exp(shifted), axis=1, num_outputs=2)
        total = opset11.Unsqueeze(opset11.ReduceSum(left + right, axes=[1], keepdims=0), axes=[1])
        return opset18.Concat(left, right, axis=1) / opset11.Clip(total, 0.5)

    table = {aten.softmax.int: softmax}
    export(lambda x: x.softmax(1), table, opset_version=opset, dynamic_shapes=ROWS, verify=True)


IMAGE = torch.randn(1, 4, 3, 4)
BOXES = torch.tensor([[0.5, 0.5, 2.5, 2.0]]), torch.tensor([0])
OLD_NODES = [
    ("Softmax", 11, [IMAGE], {}, 1),
    ("LogSoftmax", 11, [IMAGE], {"axis": 3}, 1),
    ("Clip", 7, [IMAGE], {"min": -0.5}, 1),
    ("Pad", 7, [IMAGE], {"pads": [0, 0, 1, 0, 0, 0, 0, 2], "value": 1.5}, 1),
    ("Slice", 9, [IMAGE], {"starts": [1], "ends": [3], "axes": [1]}, 1),
    ("TopK", 9, [IMAGE], {"k": 2}, 2),
    ("Split", 11, [IMAGE], {"axis": 1, "split": [1, 3]}, 2),
    ("Split", 13, [IMAGE], {"axis": 1}, 2),
    ("Squeeze", 11, [IMAGE], {"axes": [0]}, 1),
    ("ReduceMean", 13, [IMAGE], {"axes": [1, 2], "keepdims": 0}, 1),
    ("ReduceSum", 11, [IMAGE], {}, 1),
    ("RoiAlign", 10, [IMAGE, *BOXES], {"output_height": 2, "output_width": 2}, 1),
    ("GridSample", 16, [IMAGE, torch.rand(1, 2, 2, 2)], {}, 1),
    ("GridSample", 16, [IMAGE, torch.rand(1, 2, 2, 2)], {"mode": "bicubic"}, 1),
    ("DFT", 17, [IMAGE[..., :1]], {}, 1),
]


@pytest.mark.parametrize(("op", "version", "args", "named", "count"), OLD_NODES)
def test_a_node_of_an_old_opset_does_what_it_did_there(op, version, args, named, count):
    feed = {f"x{i}": x.contiguous().numpy() for i, x in enumerate(args)}
    node = helper.make_node(op, feed, [f"y{i}" for i in range(count)], **named)
    types = [helper.np_dtype_to_tensor_dtype(x.dtype) for x in feed.values()]
    inputs = list(map(helper.make_tensor_value_info, feed, types, (x.shape for x in args)))
    graph = helper.make_graph([node], op, inputs, [ValueInfoProto(name=y) for y in node.output])
    old = helper.make_model(graph, opset_imports=[helper.make_opsetid("", version)], ir_version=8)
    expected = [torch.from_numpy(y) for y in open_session(old.SerializeToString()).run(None, feed)]

    def forward(*args):
        dtypes, shapes = [y.dtype for y in expected], [y.shape for y in expected]
        return torch.onnx.ops.symbolic_multi_out(
            op, args, named, dtypes=dtypes, shapes=shapes, version=version
        )

    torch.testing.assert_close(export(forward, args=args, opset_version=21)(*args), expected)


def test_a_node_is_written_as_it_is_spelled_where_that_takes_fewer():
    table = {ours.blend.default: lambda x: opset11.Softmax(x, axis=0)}
    (node,) = export(ours.blend, table, opset_version=12).model_proto.graph.node
    assert (node.op_type, attributes(node)) == ("Softmax", {"axis": 0})


def test_a_node_that_cannot_be_respelled_is_refused():
    table = {ours.blend.default: lambda x: opset10.Resize(x, [1.0, 1.0])}
    assert op_types(export(ours.blend, table, opset_version=10).model_proto) == ["Resize"]
    with pytest.raises(opweave.ConversionError, match="export at opset 10"):
        export(ours.blend, table, opset_version=13)


@onnxscript.script(onnxscript.values.Opset("helpers", 1))
def scaled(x, factor: float):
    return x * opset18.CastLike(factor, x)


@onnxscript.script(onnxscript.values.Opset("helpers", 1))
def scripted_blend(x, weight: float = 0.25):
    total = scaled(x, factor=weight)
    for _step in range(4):
        total = total + 0.25
    if opset18.Size(x) > 0:  # noqa: SIM108  (onnxscript has no conditional expression)
        result = opset18.Identity(total)
    else:
        result = opset18.Identity(x)
    return result


def test_a_scripted_function_with_control_flow_is_inlined():
    table = {ours.blend.default: scripted_blend}
    program = export(lambda x: ours.blend(x, 2.0), table, dynamic_shapes=ROWS, verify=True)
    assert not program.model_proto.functions


def test_nodes_placed_by_the_model():
    def forward(x):
        first, second = torch.onnx.ops.symbolic_multi_out(
            "com.acme::Pair",
            (x, None, x + 1),
            {"gain": 0.5, "modes": ["a", "b"], "flag": True},
            dtypes=(x.dtype, torch.int32),
            shapes=(x.shape, (x.shape[0],)),
            version=3,
        )
        return first, torch.onnx.ops.symbolic(
            "Abs", (second,), dtype=torch.int32, shape=second.shape
        )

    proto = export(forward, dynamic_shapes=(({0: "rows"},),)).model_proto
    assert op_types(proto) == ["Add", "Pair", "Abs"]
    assert attributes(proto.graph.node[1]) == {"gain": 0.5, "modes": [b"a", b"b"], "flag": 1}
    assert [dims(value) for value in proto.graph.output] == [["rows", 4], ["rows"]]
    assert {each.domain: each.version for each in proto.opset_import}["com.acme"] == 3


@pytest.mark.parametrize("opset", [18, 23])
def test_the_standard_ops_of_torch_onnx(opset):
    def forward(q, cos, sin):
        turned = torch.onnx.ops.rotary_embedding(q, cos, sin, interleaved=True)
        return torch.onnx.ops.attention(turned, q, q, is_causal=True)[0]

    args = torch.randn(1, 2, 3, 4), torch.randn(1, 3, 2), torch.randn(1, 3, 2)
    program = export(forward, args=args, opset_version=opset, verify=True)
    assert ("Attention" in op_types(program.model_proto)) == (opset == 23)


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, gain):
        return x * gain, x.sum(1)

    @staticmethod
    @torch.onnx.symbolic_helper.parse_args("v", "f")
    def symbolic(g, x, gain):
        assert torch.onnx.symbolic_helper._get_tensor_rank(x) == 2
        axes = g.op("Constant", value_t=torch.tensor([1]))
        scaled = g.op("Mul", x, g.op("Constant", value_t=torch.tensor(gain)))
        return scaled.setType(x.type()), g.op("ReduceSum", x, axes, keepdims_i=0)


class Plain(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.cos()


@pytest.mark.parametrize("dynamo", [True, False])
def test_autograd_functions(dynamo):
    def forward(x):
        return Scale.apply(Plain.apply(x), 2.0)

    program = export(forward, dynamic_axes={"args_0": [0]}, dynamo=dynamo, verify=True)
    assert "autograd::Scale" in [step.op for step in program.report.steps]
    with pytest.raises(opweave.CaptureError, match="Plain has no symbolic"):
        export(forward, autograd_inlining=False, dynamo=dynamo)


def test_symbolic_methods_are_found_however_the_function_is_reached():
    class Negate(torch.autograd.Function):
        @staticmethod
        def forward(x):
            return x * -1

        @staticmethod
        def setup_context(ctx, inputs, output):
            pass

        @staticmethod
        def symbolic(g, x):
            return g.op("Neg", x)

    stored = Negate.apply

    def forward(x):
        class Late(Plain):
            @staticmethod
            def symbolic(g, x):
                return g.op("Cos", x)

        return Late.apply(stored(x))

    steps = export(forward, verify=True).report.steps
    assert [step.op for step in steps] == ["autograd::Negate", "autograd::Late"]


def test_a_symbolic_method_may_be_written_for_an_older_opset():
    class Total(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.sum(1)

        @staticmethod
        def symbolic(g, x):
            return g.op("ReduceSum", x, axes_i=[1], keepdims_i=0)

    export(Total.apply, opset_version=18, verify=True)


def test_a_symbolic_method_may_use_the_functions_of_torch_onnx():
    class Blank(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, hidden):
            return x.masked_fill(hidden, 0)

        @staticmethod
        def symbolic(g, x, hidden):
            from torch.onnx.symbolic_opset9 import masked_fill

            return masked_fill(g, x, hidden, g.op("Constant", value_t=torch.tensor(False)))

    export(Blank.apply, args=(X, X > 0), verify=True)


def test_an_op_with_no_translation_is_decomposed_alone():
    def forward(x):
        return functional.gelu(ours.composite(x)[0]), ours.composite(x + 1)[1]

    with pytest.warns(opweave.ExportWarning, match="composite has no translation"):
        program = export(forward, dynamic_shapes=ROWS, verify=True)
    assert "Gelu" in op_types(program.model_proto)
    assert {each.code for each in program.report.diagnostics} == {"decomposed-op"}


def test_a_decomposition_that_does_not_help_leaves_the_original_error():
    with pytest.raises(opweave.ConversionError, match="hopeless") as caught:
        export(ours.hopeless)
    assert "blend" not in str(caught.value)
