"""What TensorRT's parser refuses or misreads is not written."""

import onnx
import pytest
import torch
from kit import attributes, check, convert, op_types, refusal, run, save
from onnx import TensorProto
from torch import randn
from torch.nn import functional as F

FLAGS = ["--target", "tensorrt"]
BYTES = torch.arange(0, 240, 2, dtype=torch.uint8).reshape(2, 4, 5, 3)


def dtypes(proto):
    graph = onnx.shape_inference.infer_shapes(proto).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    return {value.name: value.type.tensor_type.elem_type for value in values}


def readers(proto, dtype):
    kinds = dtypes(proto)
    return {node.op_type for node in proto.graph.node if dtype in map(kinds.get, node.input)}


@pytest.mark.parametrize(
    ("absent", "function", "args"),
    [
        ("Attention", F.scaled_dot_product_attention, randn(3, 1, 2, 5, 8)),
        ("ReduceLogSumExp", lambda x: (x * 100).logsumexp(1), [randn(3, 4)]),
        ("Relu", torch.relu, [torch.tensor([-2, 3], dtype=torch.int32)]),
        ("MaxPool", lambda x: F.max_pool2d(x, 2, dilation=2), [randn(1, 2, 6, 6)]),
    ],
)
def test_a_node_is_rewritten(absent, function, args):
    assert absent not in op_types(check(function, *args, flags=FLAGS))


@pytest.mark.parametrize(
    ("kept", "function", "x"),
    [
        ("CumSum", lambda x: x.cumsum(1), torch.ones(2, 9, dtype=torch.int64)),
        ("Clip", lambda x: x.clamp(0, 2), torch.arange(8).reshape(2, 4)),
        ("MaxPool", lambda x: F.max_pool1d(x, 2), randn(2, 3, 8)),
        ("Resize", lambda x: F.interpolate(x, (7, 9), mode="bicubic"), randn(2, 3, 4, 5)),
    ],
)
def test_what_the_parser_takes_is_kept(kept, function, x):
    proto = check(function, x, dynamic=[[0]], flags=FLAGS)
    (node,) = (node for node in proto.graph.node if node.op_type == kept)
    assert "axes" not in attributes(node)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("opset", [19, 24])
def test_grid_sample_has_only_modes_that_the_parser_knows(mode, opset):
    def sample(x, grid):
        return F.grid_sample(x, grid, mode, align_corners=False)

    proto = check(sample, randn(1, 2, 5, 6), randn(1, 3, 4, 2), opsets=[opset], flags=FLAGS)
    modes = [attributes(node)["mode"] for node in proto.graph.node if node.op_type == "GridSample"]
    assert modes == ([mode.encode()] if opset == 19 or mode == "nearest" else [])


def test_max_pool_gives_no_indices():
    proto = check(torch.nn.MaxPool2d(2, return_indices=True), randn(1, 2, 6, 6), flags=FLAGS)
    assert all(len(node.output) == 1 for node in proto.graph.node if node.op_type == "MaxPool")


def test_a_vector_meets_a_batch_as_a_row():
    proto = check(torch.matmul, randn(4), randn(3, 4, 5), flags=FLAGS)
    assert op_types(proto)[1:2] == ["MatMul"]


def test_bools_are_not_reduced():
    proto = check(lambda x: ((x > 0).any(1), (x > 0).all()), randn(3, 4), flags=FLAGS)
    assert readers(proto, TensorProto.BOOL) == {"Cast"}


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.permute(0, 3, 1, 2)[:, [2, 1, 0]].float() / 255,
        lambda x: ((x + 100) * 3).float(),
        lambda x: (x.float() * 0.7).to(torch.uint8).flip(1).long(),
        lambda x: torch.cat([x, x - 9], 1),
    ],
)
def test_bytes_are_only_cast_and_only_at_the_boundary(function):
    proto = check(function, BYTES, flags=FLAGS)
    assert readers(proto, TensorProto.UINT8) == {"Cast"}
    boundary = {value.name for value in (*proto.graph.input, *proto.graph.output)}
    assert {name for name, kind in dtypes(proto).items() if kind == TensorProto.UINT8} <= boundary


def test_moved_bytes_are_not_wrapped():
    proto = check(lambda x: x.permute(0, 3, 1, 2)[:, 1:].float(), BYTES, flags=FLAGS)
    assert op_types(proto) == ["Cast", "Transpose", "Slice", "Cast"]


@pytest.mark.parametrize("bounds", [(5,), (-3, 2)])
def test_small_integers_are_drawn_without_float64(bounds):
    save(lambda x: x + torch.randint(*bounds, (500,)), torch.tensor(0))
    # ONNX Runtime has no later RandomUniform.
    assert TensorProto.DOUBLE not in dtypes(convert(*FLAGS, "--opset", 21)).values()
    assert run(torch.tensor(0))[0].unique().tolist() == list(range(*bounds))


def test_a_draw_in_float64_is_refused():
    save(lambda x: x + torch.rand(3, dtype=torch.float64), randn(3))
    assert "RandomUniform" in refusal(*FLAGS)
