"""Describes a decoder to onnxruntime-genai."""

from __future__ import annotations

import json
from pathlib import Path

from opweave._pretrained.cache import PAST
from opweave._pretrained.examples import BATCH
from opweave._pretrained.graphs import Plan
from opweave._pretrained.loading import Pretrained

_SEARCH = ("do_sample", "temperature", "top_k", "top_p", "repetition_penalty")


def write_genai_config(loaded: Pretrained, plan: Plan, folder: Path) -> None:
    """Only if that runtime can drive the model: it makes keys and values, all of one shape."""
    config, generation = loaded.model.config.get_text_config(), loaded.model.generation_config
    layers = len(plan.cache) // 2
    names = [f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")]
    shapes = {slot.sizes for slot in plan.cache}
    length = getattr(config, "max_position_embeddings", None)
    ends = generation.eos_token_id
    if (
        [slot.name for slot in plan.cache] != names
        or len(shapes) != 1
        or ends is None
        or not length
    ):
        return
    sizes = shapes.pop()
    if len(sizes) != 4 or (sizes[0], sizes[2]) != (BATCH, PAST):
        return
    (graph,) = plan.graphs
    inputs = {name: name for name in graph.example.tensors if "." not in name}
    decoder = {
        "filename": graph.file,
        "session_options": {"provider_options": []},
        "head_size": sizes[3],
        "hidden_size": config.hidden_size,
        "num_attention_heads": config.num_attention_heads,
        "num_key_value_heads": sizes[1],
        "num_hidden_layers": layers,
        "inputs": inputs
        | {f"past_{part}_names": f"past_key_values.%d.{part}" for part in ("key", "value")},
        "outputs": {"logits": "logits"}
        | {f"present_{part}_names": f"present.%d.{part}" for part in ("key", "value")},
    }
    end = ends if isinstance(ends, int) else ends[0]
    model = {
        "type": "decoder",
        "context_length": length,
        "vocab_size": config.vocab_size,
        "bos_token_id": end if generation.bos_token_id is None else generation.bos_token_id,
        "pad_token_id": end if generation.pad_token_id is None else generation.pad_token_id,
        "eos_token_id": ends,
        "decoder": decoder,
    }
    search = {key: value for key in _SEARCH if (value := getattr(generation, key)) is not None}
    # The graph reads the length of its cache from the cache's shape.
    search |= {"max_length": length, "past_present_share_buffer": False}
    text = json.dumps({"model": model, "search": search}, indent=2)
    (folder / "genai_config.json").write_text(text + "\n")
