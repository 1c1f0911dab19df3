import importlib.util

import pytest
import torch
from kit import Fn, assert_matches, check, convert, op_types
from opinfo.runtimes import RUNTIMES
from torch import inf, nan, nn
from torch.nn.functional import scaled_dot_product_attention as attend

aten = torch.ops.aten


def sample(batch, queries, keys):
    allowed = torch.rand(batch, 1, queries, keys) > 0.4
    allowed[0, 0, 1] = False
    return torch.randn(batch, 4, queries, 8), torch.randn(batch, 4, keys, 8), allowed


def test_masks_groups_and_queries_that_see_nothing():
    def attention(query, key, allowed):
        value = key.flip(3)[..., :6]
        bias = torch.where(allowed, key[:, :, None, :, 0], -torch.inf)
        return (
            attend(query, key, value, scale=0.7),
            attend(query, key, value, is_causal=True),
            attend(query, key, value, allowed),
            attend(query, key, value, allowed[:, :, 1:2]),
            attend(query, key, value, bias),
            attend(query, key[:, :2], value[:, :2], allowed[0, 0], enable_gqa=True),
            attend(query[0], key[0, :1], value[0, :1]),
        )

    dynamic, others = [[0, 2], [0, 2], [0, 2, 3]], [sample(3, 7, 4)]
    proto = check(
        attention, *sample(2, 3, 5), dynamic=dynamic, others=others, opsets=(13, None, 23)
    )
    assert op_types(proto).count("Attention") == 6


FORMS = {
    "products": ["--opset", 13],
    "default": [],
    "node": ["--opset", 23],
    "onnxruntime": ["--target", "onnxruntime"],
}


@pytest.mark.parametrize("form", FORMS)
def test_scores_that_are_not_finite(form):
    def attention(query, key, value, bias):
        return (
            attend(query, key, value),
            attend(query, key, value, bias),
            attend(query, key, value, is_causal=True),
        )

    def spoilt(which, place, number):
        args = [torch.rand(1, 2, 4, 8) + 1, -torch.rand(1, 2, 4, 8) - 1, torch.randn(1, 2, 4, 8)]
        args.append(torch.tensor([0, -inf, torch.finfo().min, 1])[:, None].repeat(1, 4))
        args[which][place] = number
        return args

    others = [
        spoilt(0, (0, 0, 1, 0), inf),
        spoilt(0, (0, 0, 2), 3e38),
        spoilt(0, (0, 1, 3, 0), -inf),
        spoilt(0, (0, 1, 0, 0), nan),
        spoilt(1, (0, 0, 0, 0), -inf),
        spoilt(1, (0, 0, ..., 0), -inf),
        spoilt(2, (0, 1, 0, 0), nan),
        spoilt(3, (1, 2), nan),
    ]
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        check(attention, *spoilt(0, 0, 1), others=others, flags=FORMS[form])


@pytest.mark.parametrize("form", FORMS)
def test_a_lone_causal_query_sees_only_the_first_key(form):
    def attention(query, key):
        return attend(query, key, -key, is_causal=True)

    others = [sample(2, 2, 5)[:2], (torch.randn(2, 4, 1, 8), torch.randn(2, 4, 5, 8))]
    check(attention, *sample(2, 3, 5)[:2], dynamic=[[2], [2]], others=others, flags=FORMS[form])
    check(attention, *others[1], flags=FORMS[form])


@pytest.mark.parametrize("form", FORMS)
def test_a_mask_may_hide_every_key_where_values_are_finite(form):
    def attention(query, key, allowed):
        return attend(query, key, key, allowed), attend(key, key, key, key[..., :5].relu().log())

    proto = check(attention, *sample(2, 3, 5), flags=[*FORMS[form], "--assume-finite"])
    assert not {"If", "Split", "IsNaN"} & set(op_types(proto))


@pytest.mark.parametrize("runtime", ["openvino", "reference"])
@pytest.mark.parametrize("flags", [[], ["--assume-finite"], FORMS["node"]])
def test_left_padding_in_other_runtimes(runtime, flags):
    def attention(query, key, allowed):
        biases = [torch.where(allowed, 0, hidden) for hidden in (-inf, torch.finfo().min)]
        return [attend(query, key, key, mask) for mask in (allowed, *biases)]

    if runtime == "openvino" and not importlib.util.find_spec("openvino"):
        pytest.skip("OpenVINO is not installed")
    args = *sample(2, 5, 5)[:2], torch.ones(5, 5).tril().bool() & (torch.arange(5) > 1)
    names = [each.name for each in check(attention, *args, flags=flags).graph.input]
    for _, run in RUNTIMES[runtime]("m.onnx", names):
        got = [torch.tensor(each) for each in run([arg.numpy() for arg in args])]
        torch.testing.assert_close(got, attention(*args), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_an_empty_batch_is_right_or_stops(form):
    shapes = (({0: torch.export.Dim("batch")},),)
    model = Fn(lambda x: attend(x, x, x))
    program = torch.export.export(model, (torch.randn(2, 2, 3, 8),), dynamic_shapes=shapes)
    torch.export.save(program, "m.pt2")
    empty = torch.randn(0, 2, 3, 8)
    if "Attention" in " ".join(op_types(convert(*FORMS[form], "--name-axis=0:0=batch"))):
        with pytest.raises(Exception, match="batch > 0"):
            assert_matches(model, empty)
    else:
        assert_matches(model, empty)


def test_layers_share_the_work_on_their_mask():
    def stack(query, key, allowed):
        for _ in range(3):
            query = attend(query, key, key, allowed)
        return query

    found = op_types(check(stack, *sample(2, 3, 5), flags=["--assume-finite"]))
    assert (found.count("Softmax"), found.count("ReduceSum")) == (3, 1)


def test_the_cpu_kernel_gives_its_log_sums():
    def kernel(query, key):
        return aten._scaled_dot_product_flash_attention_for_cpu(query, key, key, is_causal=True)

    check(kernel, *sample(2, 3, 5)[:2])


@pytest.mark.parametrize("norm_first", [False, True])
def test_fast_paths_of_torch_nn(norm_first):
    layer = nn.TransformerEncoderLayer(8, 2, 12)
    weights = [torch.randn_like(each) / 2 for each in layer.parameters()]

    def fast(x, padding, *weights):
        attention, feed_forward, norms = weights[:4], weights[4:8], weights[8:]
        encoder = (*attention, True, norm_first, 1e-5, *norms, *feed_forward, padding, 1)
        return (
            aten._native_multi_head_attention(x, x, x, 8, 2, *attention, padding, mask_type=1),
            aten._transformer_encoder_layer_fwd(x, 8, 2, *encoder),
        )

    check(fast, torch.randn(2, 5, 8), torch.arange(5) >= torch.tensor([[5], [3]]), *weights)
