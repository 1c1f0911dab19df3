"""A few lines of Python that run an exported model."""

from __future__ import annotations

from pathlib import Path

import torch

from opweave._pretrained.examples import BATCH
from opweave._pretrained.graphs import Graph, Plan
from opweave._pretrained.loading import Pretrained

_TEXT = 'tokenizer("The capital of France is"'
_IMAGE = """\
from PIL import Image
image = Image.new("RGB", (640, 480))  # or Image.open(path)
inputs = transformers.AutoImageProcessor.from_pretrained(folder)(image, return_tensors="pt")
"""
_SOUND = """\
sound = np.zeros({rate}, "float32")  # your samples, {rate} a second
extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
inputs = extractor(sound, sampling_rate={rate}, return_tensors="np")
"""
_EMPTY_CACHE = """\
sizes = {"batch_size": 1, "past_sequence_length": 0}
feed = {x.name: np.zeros([sizes.get(n, 1) if isinstance(n, str) else n for n in x.shape],
                         x.type[7:-1].replace("float", "float32"))
        for x in session.get_inputs()}
"""
_FROM_ENCODER = """\
feed |= zip([x.name.replace("present", "past_key_values") for x in encoder.get_outputs()], results)
feed.update(encoder_hidden_states=results[0], encoder_attention_mask=inputs.get("attention_mask"))
"""
_POSITIONS = """\
    feed.update(attention_mask=[[1] * len(ids)], position_ids=[list(range(len(ids)))[-len(new):]])
"""
_LOOP = """\
names = [x.name.replace("present", "past_key_values") for x in session.get_outputs()]
ids = new = {start}
for _ in range(20):
    feed["input_ids"] = [new]
{positions}\
    feed |= zip(names, session.run(None, {{x.name: feed[x.name] for x in session.get_inputs()}}))
    new = [int(feed["logits"][0, -1].argmax())]
    ids = ids + new
    if new[0] in {ends}: break
"""


def _dtype(tensor: torch.Tensor) -> str:
    return '"' + str(tensor.dtype).removeprefix("torch.") + '"'


def _inputs(loaded: Pretrained, graph: Graph) -> str:
    main, is_free = loaded.model.main_input_name, not graph.example.is_resized
    if main == "input_ids" and loaded.tokenizer is not None and is_free:
        return f'inputs = {_TEXT}, return_tensors="np")\n'
    if loaded.preprocessor is not None and is_free:
        if main == "pixel_values":
            return _IMAGE
        return _SOUND.format(rate=loaded.preprocessor.sampling_rate)
    tensors = graph.example.resized({BATCH: 1}).tensors
    arrays = (f'"{name}": np.ones({list(x.shape)}, {_dtype(x)})' for name, x in tensors.items())
    return f"inputs = {{{', '.join(arrays)}}}\n"


def _open(graph: Graph, session: str) -> str:
    return f'{session} = onnxruntime.InferenceSession(folder + "/{graph.file}")\n'


def _run_once(loaded: Pretrained, graph: Graph, session: str) -> str:
    feed = (
        f'    "{name}": np.asarray(inputs["{name}"], {_dtype(x)}),\n'
        for name, x in graph.example.tensors.items()
    )
    run = f"results = {session}.run(None, {{\n{''.join(feed)}}})\n"
    return _inputs(loaded, graph) + _open(graph, session) + run


def _generation(loaded: Pretrained, plan: Plan) -> str:
    settings = loaded.model.generation_config
    ends = settings.eos_token_id
    ends = [ends] if isinstance(ends, int) else list(ends or ())
    code = _open(plan.graphs[-1], "session") + _EMPTY_CACHE
    if len(plan.graphs) > 1:
        code = _run_once(loaded, plan.graphs[0], "encoder") + code + _FROM_ENCODER
        code += _LOOP.format(start=[settings.decoder_start_token_id or 0], positions="", ends=ends)
    else:
        start = f"{_TEXT}).input_ids" if loaded.tokenizer else [1]
        code += _LOOP.format(start=start, positions=_POSITIONS, ends=ends)
    return code + ("print(tokenizer.decode(ids))\n" if loaded.tokenizer else "print(ids)\n")


def usage(loaded: Pretrained, plan: Plan, folder: Path) -> str:
    code = f"import numpy as np, onnxruntime, transformers\nfolder = {str(folder)!r}\n"
    if loaded.tokenizer and (loaded.model.main_input_name == "input_ids" or plan.cache):
        code += "tokenizer = transformers.AutoTokenizer.from_pretrained(folder)\n"
    if plan.cache and BATCH in plan.graphs[0].example.sizes:
        return code + _generation(loaded, plan)
    return code + _run_once(loaded, plan.graphs[0], "session") + "print(results[0].shape)\n"
