"""Small models of transformers with random weights, saved as a user would find them."""

import numpy as np
import onnxruntime
import tokenizers
import torch
import transformers

WORDS = ["<pad>", "<end>", "<unknown>", "The", "capital", "of", "France", "is", "to", "at", "the"]
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4}
TEXT = {**SIZES, "num_hidden_layers": 2, "vocab_size": 50, "initializer_range": 0.2}
TEXT |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}


def tokenizer():
    words = tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unknown>")
    backend = tokenizers.Tokenizer(words)
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="<end>"
    )


def saved(head, kind, *processors, folder="source", **settings):
    config = transformers.AutoConfig.for_model(kind, **settings)
    model = getattr(transformers, f"AutoModel{head}").from_config(config).eval()
    for each in (model, *processors):
        each.save_pretrained(folder)
    return model


def llama(**settings):
    return saved(
        "ForCausalLM", "llama", tokenizer(), **TEXT | {"num_key_value_heads": 2} | settings
    )


class Session:
    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)
        self.inputs = {each.name: each.shape for each in self.session.get_inputs()}
        self.outputs = {each.name: each.shape for each in self.session.get_outputs()}

    def __call__(self, **given):
        results = self.session.run(None, {name: np.asarray(given[name]) for name in self.inputs})
        return dict(zip(self.outputs, map(torch.from_numpy, results), strict=True))

    def empty_cache(self, batch):
        sizes = {"batch_size": batch, "past_sequence_length": 0}
        return {
            each.name: torch.zeros(
                [sizes.get(size, size) for size in each.shape],
                dtype=getattr(torch, each.type[7:-1]),
            )
            for each in self.session.get_inputs()
            if each.name.startswith("past_key_values.") and ".encoder." not in each.name
        }


def as_past(results):
    return {name.replace("present", "past_key_values"): value for name, value in results.items()}


def assert_steps_match(model, path, lengths=(9, 1, 3, 1), batch=3):
    """Steps from an empty cache give the logits of one call on the whole, left-padded text."""
    session, end = Session(path), 0
    ids = torch.randint(3, 50, (batch, sum(lengths)))
    mask = torch.ones_like(ids)
    mask[0, : min(4, lengths[0] - 1)] = 0
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    whole = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
    with torch.no_grad():
        expected = model(**{k: x for k, x in whole.items() if k in session.inputs}).logits
    cache = session.empty_cache(batch)
    for length in lengths:
        start, end = end, end + length
        step = {name: x[:, start:end] for name, x in whole.items()}
        results = session(**cache | step | {"attention_mask": mask[:, :end]})
        real = mask[:, start:end].bool()
        torch.testing.assert_close(
            results["logits"][real], expected[:, start:end][real], rtol=1e-3, atol=1e-4
        )
        cache = as_past(results)
    return session
