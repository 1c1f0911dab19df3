import torch
import transformers
from kit import check


class Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids):
        return self.model(input_ids=ids, use_cache=False).logits


def test_a_mixture_of_experts_routes_any_tokens():
    config = transformers.MixtralConfig(
        vocab_size=50,
        hidden_size=32,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.2,
    )
    model = Logits(transformers.MixtralForCausalLM(config)).eval()
    others = [[torch.randint(50, shape)] for shape in [(3, 11), (1, 2)]]
    check(model, torch.randint(50, (2, 6)), dynamic=[[0, 1]], others=others, atol=1e-4)
