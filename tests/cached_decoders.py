"""Exports each causal language model that transformers can build small, and decodes with it.

    ./dev exec python tests/cached_decoders.py [--target NAME] [KIND...]

A prompt and two single tokens, at sizes that the export never saw, must give the logits of the
model with its own cache. A model that cannot do those steps in PyTorch is left out.
"""

import argparse
import collections
import contextlib
import inspect
import multiprocessing
import resource
import tempfile
import warnings
from pathlib import Path

import opweave
import torch
import transformers
from tiny_models import Session, as_past
from transformers.generation.utils import ALL_CACHE_NAMES
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

SMALL = {
    64: "hidden_size d_model n_embd embedding_size emb_dim dim",
    96: "intermediate_size ffn_dim d_ff encoder_ffn_dim decoder_ffn_dim moe_intermediate_size "
    "shared_expert_intermediate_size hidden_dim",
    2: "num_hidden_layers num_layers encoder_layers decoder_layers num_decoder_layers "
    "num_experts_per_tok",
    4: "num_attention_heads num_key_value_heads encoder_attention_heads decoder_attention_heads "
    "num_experts num_local_experts n_routed_experts",
    16: "head_dim d_kv sliding_window",
    512: "vocab_size",
    1: "n_group topk_group bos_token_id eos_token_id decoder_start_token_id",
    0: "pad_token_id",
}
MOST_WEIGHTS = 30e6
BATCH, PROMPT, LENGTH = 3, 21, 23


def small_model(kind):
    config = transformers.AutoConfig.for_model(kind)
    depth = getattr(config, "num_hidden_layers", None)
    for value, keys in SMALL.items():
        for key in keys.split():
            with contextlib.suppress(Exception):
                if isinstance(getattr(config, key), int):
                    setattr(config, key, value)
    if getattr(config, "layer_types", None):
        with contextlib.suppress(AttributeError):
            config.layer_types = (sorted(set(config.layer_types)) * 2)[:2]
    # A config is saved only if its lists have an entry for each layer.
    for key, value in vars(config).items():
        if isinstance(value, list) and depth == len(value) > config.num_hidden_layers:
            setattr(config, key, value[: config.num_hidden_layers])
    # Without it, BERT and its kin attend both ways and keep no cache.
    if hasattr(config, "is_decoder"):
        config.is_decoder = True
    with torch.device("meta"):
        weights = transformers.AutoModelForCausalLM.from_config(config).parameters()
        assert sum(each.numel() for each in weights) < MOST_WEIGHTS
    model = transformers.AutoModelForCausalLM.from_config(config).float().eval()
    for each in model.parameters():
        if not each.any():  # a router of zeros would choose its experts by ties
            torch.nn.init.normal_(each, std=0.05)
    return model


def steps():
    ids = torch.randint(3, 500, (BATCH, LENGTH))
    mask = torch.ones_like(ids)
    mask[0, :4] = 0
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    for start, end in [(0, PROMPT), *((n, n + 1) for n in range(PROMPT, LENGTH))]:
        span = slice(start, end)
        yield {
            "input_ids": ids[:, span],
            "attention_mask": mask[:, :end],
            "position_ids": positions[:, span],
        }


def eager_logits(model, given):
    """None for a model without a cache."""
    takes, cache, logits = inspect.signature(model.forward).parameters, {}, []
    for step in given:
        results = model(**{k: x for k, x in step.items() if k in takes}, **cache, use_cache=True)
        cache = {name: results[name] for name in ALL_CACHE_NAMES if name in results}
        logits.append(results.logits)
        assert results.logits.isfinite().all()
        if not cache:
            return None
    return logits


@torch.no_grad()
def judge(kind, target):
    torch.manual_seed(0)
    try:
        model, given = small_model(kind), list(steps())
        expected = eager_logits(model, given)
    except Exception as error:
        return "left out", repr(error)
    if expected is None:
        return "has no cache", ""
    with tempfile.TemporaryDirectory() as folder:
        try:
            model.save_pretrained(folder)
            type(model).from_pretrained(folder)
        except Exception as error:
            return "left out", f"it cannot be saved and loaded: {error!r}"
        try:
            opweave.export_pretrained(folder, folder, task="text-generation", target=target)
            session = Session(Path(folder, "model.onnx"))
            cache = session.empty_cache(BATCH)
            for step, wanted in zip(given, expected, strict=True):
                cache = as_past(session(**cache, **step))
                real = step["attention_mask"][:, -wanted.shape[1] :].bool()
                if not torch.allclose(cache["logits"][real], wanted[real], 2e-3, 5e-4):
                    return "wrong", f"with a mask of {list(step['attention_mask'].shape)}"
        except Exception as error:
            return "refused" if isinstance(error, opweave.Error) else "stopped", str(error)
    return "ok", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES))
    parser.add_argument("--target")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, 8 << 30))  # some ask for tens of GB
    judge("gpt2", None)  # so that each child starts with all imports done
    counts = collections.Counter()
    for kind in options.kinds:
        with multiprocessing.get_context("fork").Pool(1) as child:
            try:
                outcome, detail = child.apply_async(judge, (kind, options.target)).get(300)
            except multiprocessing.TimeoutError:
                outcome, detail = "timed out", ""
        counts[outcome] += 1
        print(kind, outcome, " ".join(detail.split())[:400], sep="\t", flush=True)
    tried = counts.total() - counts["left out"] - counts["has no cache"]
    print(f"{counts['ok']} of {tried} ({counts['ok'] / max(tried, 1):.1%})", dict(counts))


if __name__ == "__main__":
    main()
