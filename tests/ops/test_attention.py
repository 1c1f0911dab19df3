import pytest
import torch
from kit import check, op_types
from torch import nn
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


def test_layers_share_the_work_on_their_mask():
    def stack(query, key, allowed):
        for _ in range(3):
            query = attend(query, key, key, allowed)
        return query

    found = op_types(check(stack, *sample(2, 3, 5)))
    assert (found.count("Softmax"), found.count("ReduceMax")) == (3, 1)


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
