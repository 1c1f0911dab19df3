from collections import Counter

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
