from collections import Counter

import opweave
import pytest
import torch
import transformers
from kit import check, op_types
from torch.nn.functional import scaled_dot_product_attention as attend

TARGET = ("--target", "onnxruntime")


class HiddenStates(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
        config = transformers.AutoConfig.for_model(
            kind, **sizes, num_key_value_heads=2, num_hidden_layers=1, initializer_range=0.2
        )
        config.vocab_size, config.use_cache = 50, False
        self.model = transformers.AutoModel.from_config(config)

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask)[0]


def tokens(batch, length):
    """Padding on the left leaves a decoder's first query with no key to see."""
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, : length // 3] = 0
    return torch.randint(50, (batch, length)), mask


KERNELS = {
    "bert": {"MultiHeadAttention": 1},
    "gpt2": {"MultiHeadAttention": 1, "FastGelu": 1},
    "llama": {"MultiHeadAttention": 1, "RotaryEmbedding": 2, "SkipSimplifiedLayerNormalization": 2},
}


@pytest.mark.parametrize("kind", KERNELS)
def test_language_models_at_several_sizes(kind):
    others = [tokens(1, 1), tokens(1, 40), tokens(5, 17)]
    model = HiddenStates(kind).eval()
    proto = check(
        model, *tokens(2, 6), dynamic=[[0, 1]] * 2, others=others, flags=TARGET, atol=1e-4
    )
    assert Counter(node.op_type for node in proto.graph.node if node.domain) == KERNELS[kind]


def test_each_form_of_attention_finds_its_kernel():
    def attention(query, key, bias):
        return (
            attend(query, query[:, :2], -query[:, 2:], is_causal=True, enable_gqa=True),
            attend(query, key, key[..., :6], is_causal=True),
            attend(query, key[:, :2], key[:, 2:], scale=0.5, enable_gqa=True),
            attend(query, key, key, bias),
            attend(query, key, key, bias[0, 0] > 0),
            attend(query[0], key[0], key[0]),
        )

    def sample(batch, queries, keys):
        bias = torch.randn(batch, 4, queries, keys)
        bias[0, :2, 0] = -torch.inf
        return torch.randn(batch, 4, queries, 8), torch.randn(batch, 4, keys, 8), bias

    dynamic, others = [[0, 2], [0, 2], [0, 2, 3]], [sample(3, 7, 4), sample(3, 1, 4)]
    found = op_types(
        check(
            attention,
            *sample(2, 3, 5),
            dynamic=dynamic,
            others=others,
            flags=[*TARGET, "--assume-finite"],
        )
    )
    kernels = ["GroupQueryAttention", "MultiHeadAttention", "Softmax"]
    assert [found.count(each) for each in kernels] == [1, 4, 1]


class GroupsWithCache(torch.nn.Module):
    """Two groups of three heads, with a mask for each head or for all."""

    def __init__(self, repeats):
        super().__init__()
        self.repeats = repeats
        self.query, self.out = torch.nn.Linear(8, 48), torch.nn.Linear(48, 8)
        self.key, self.value = torch.nn.Linear(8, 16), torch.nn.Linear(8, 16)

    def forward(self, x, keys, values, mask):
        def heads(layer):
            return layer(x).unflatten(2, (-1, 8)).transpose(1, 2)

        def repeated(cache):
            return cache[:, :, None].expand(-1, -1, 3, -1, -1).flatten(1, 2)

        keys, values = (
            torch.cat([keys, heads(self.key)], 2),
            torch.cat([values, heads(self.value)], 2),
        )
        cache = map(repeated, (keys, values)) if self.repeats else (keys, values)
        mask = mask[..., :1] + torch.arange(keys.shape[2]).sin()
        mixed = attend(heads(self.query), *cache, mask, enable_gqa=not self.repeats)
        return self.out(mixed.transpose(1, 2).flatten(2)), keys, values


@pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
@pytest.mark.parametrize("opset", [17, 23])
@pytest.mark.parametrize("mask_heads", [1, 6])
@pytest.mark.parametrize("repeats", [False, True])
def test_the_kernel_extends_a_cache_that_groups_of_heads_share(repeats, mask_heads, opset):
    def sample(batch, length, past):
        mask = torch.randn(batch, mask_heads, length, 2)
        mask[0, 0, 0] = -torch.inf
        return torch.randn(batch, length, 8), *torch.randn(2, batch, 2, past, 8), mask

    batch, length, past = (torch.export.Dim(name) for name in ("batch", "length", "past"))
    cache = {0: batch, 2: past}
    shapes = {0: batch, 1: length}, cache, cache, {0: batch, 2: length}
    model = GroupsWithCache(repeats).eval()
    program = opweave.export(
        model, sample(2, 3, 5), dynamic_shapes=shapes, target="onnxruntime", opset_version=opset
    )
    for given in (sample(1, 1, 0), sample(3, 4, 0), sample(3, 4, 7), sample(1, 1, 40)):
        torch.testing.assert_close(program(*given), model(*given), rtol=1e-4, atol=1e-5)
    graph = program.model_proto.graph
    (kernel,) = [node for node in graph.node if node.op_type == "MultiHeadAttention"]
    assert kernel.input[6:] == ["keys", "values"]
    assert kernel.output[1:] == [each.name for each in graph.output[1:]]
    swaps = [node for node in graph.node if node.op_type == "Transpose"]
    assert len(swaps) == (0 if mask_heads == 1 else 2)


def test_near_misses_stay_unfused():
    def rotate_and_normalise(x, angles, skip):
        doubled = torch.cat([angles, -angles], -1)
        cos, sin = (doubled.cos() * 1.0).unsqueeze(1), (doubled.sin() * 1.0).unsqueeze(1)
        rotated = x * cos + torch.cat([-x[..., 4:], x[..., :4]], -1) * sin
        total = x[0] + skip
        return rotated, x[0, 0, 0] * (total * (total.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt())

    arguments = torch.randn(2, 3, 5, 8), torch.randn(1, 5, 4), torch.randn(3, 1, 8)
    proto = check(rotate_and_normalise, *arguments, flags=TARGET)
    assert not any(node.domain for node in proto.graph.node)


def test_each_sequence_may_have_angles_of_its_own():
    def rotate(x, angles):
        doubled = torch.cat([angles, angles], -1)
        cos, sin = (doubled.cos() * 1.5).unsqueeze(1), (doubled.sin() * 1.5).unsqueeze(1)
        return x * cos + torch.cat([-x[..., 4:], x[..., :4]], -1) * sin

    proto = check(rotate, torch.randn(2, 3, 5, 8), torch.randn(2, 5, 4), flags=TARGET)
    assert "RotaryEmbedding" in op_types(proto)
