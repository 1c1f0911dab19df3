"""Models that read one input and write a text.

The encoder's graph also gives the keys and values of the decoder's cross-attention. So they are
computed once, and the decoder needs neither a branch nor a second graph for its first step.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from opweave._pretrained.cache import PAST, Layout, whole_history
from opweave._pretrained.decoder import TOTAL, describe_step, spans
from opweave._pretrained.examples import BATCH, SEQUENCE, Example
from opweave._pretrained.graphs import Graph, Plan, RunFile, Tensors, Trial, describe
from opweave._pretrained.loading import Pretrained

_ENCODED = "encoder_sequence_length"


class _EncoderDecoder:
    def __init__(self, loaded: Pretrained, examples: tuple[Example, Example]) -> None:
        self._loaded = loaded
        self._examples = examples
        # Two runs that differ in every size, whichever axes the user has fixed.
        self._sources = (
            {name: x[[0]] for name, x in examples[1].tensors.items()},
            {name: x[[0, -1]] for name, x in examples[0].tensors.items()},
        )

    def _target(self, batch: int, length: int) -> torch.Tensor:
        """Arbitrary tokens after the one that starts a text."""
        model = self._loaded.model
        ids = torch.arange(batch * length).view(batch, length) * 7 + 5
        ids %= model.config.get_text_config(decoder=True).vocab_size
        ids[:, 0] = model.generation_config.decoder_start_token_id or 0
        return ids

    def plan(self) -> Plan:
        with whole_history():
            one, two = (
                self._loaded(**source, decoder_input_ids=self._target(*shape), use_cache=True)
                for source, shape in zip(self._sources, [(1, 3), (2, 4)], strict=True)
            )
        hidden = two["encoder_last_hidden_state"]
        lengths = one["encoder_last_hidden_state"].shape[1], hidden.shape[1]
        axes = {_ENCODED: lengths, BATCH: (1, 2), PAST: (3, 4)}
        self._layout = Layout(one["past_key_values"], two["past_key_values"], axes)
        self._cross = [slot for slot in self._layout.slots if slot.is_cross]
        self._own = [slot for slot in self._layout.slots if not slot.is_cross]

        hidden_axes = {0: BATCH} | ({1: _ENCODED} if lengths[0] != lengths[1] else {})
        encoded = {"last_hidden_state": hidden_axes} | {s.present: s.axes for s in self._cross}
        decoded = {"logits": {0: BATCH, 1: SEQUENCE}} | {
            slot.present: {
                axis: TOTAL if name == PAST else name for axis, name in slot.axes.items()
            }
            for slot in self._own
        }
        graphs = [
            Graph("encoder_model.onnx", self._encode, self._examples[0], encoded),
            Graph("decoder_model.onnx", self._decode, self._example(hidden, hidden_axes), decoded),
        ]
        return Plan(graphs, self._trials, self._layout.slots)

    def _example(self, hidden: torch.Tensor, hidden_axes: dict[int, str]) -> Example:
        tensors = {"input_ids": self._target(2, 3), "encoder_hidden_states": hidden}
        axes = {"input_ids": {0: BATCH, 1: SEQUENCE}, "encoder_hidden_states": hidden_axes}
        if (mask := self._sources[1].get("attention_mask")) is not None:
            # That of a speech model is as long as the sound, not as what the encoder makes of it.
            same = mask.shape[1] == hidden.shape[1]
            tensors["encoder_attention_mask"] = mask
            axes["encoder_attention_mask"] = hidden_axes if same else {0: BATCH, 1: "input_length"}
        for slot in self._layout.slots:
            tensors[slot.past] = slot.zeros({BATCH: 2, PAST: 5, _ENCODED: hidden.shape[1]})
            axes[slot.past] = slot.axes
        source = self._examples[0]
        batch = len(next(iter(source.tensors.values())))
        return Example(tensors, axes).fixed({} if BATCH in source.sizes else {BATCH: batch})

    def _encode(self, inputs: Tensors) -> Tensors:
        # Nothing uses the results of the decoder's step, so none of it is left in the graph.
        start = torch.zeros(next(iter(inputs.values())).shape[0], 1, dtype=torch.int64)
        with whole_history():
            results = self._loaded(**inputs, decoder_input_ids=start, use_cache=True)
        present = self._layout.read(results["past_key_values"], self._cross)
        return {"last_hidden_state": results["encoder_last_hidden_state"], **present}

    def _decode(self, inputs: Tensors) -> Tensors:
        from transformers.modeling_outputs import BaseModelOutput

        mask = inputs.get("encoder_attention_mask")
        with whole_history(crops=True):
            results = self._loaded(
                **({} if mask is None else {"attention_mask": mask}),
                encoder_outputs=BaseModelOutput(last_hidden_state=inputs["encoder_hidden_states"]),
                decoder_input_ids=inputs["input_ids"],
                past_key_values=self._layout.filled(inputs, self._layout.past_length(inputs)),
                use_cache=True,
            )
        present = self._layout.read(results["past_key_values"], self._own)
        return {"logits": results["logits"], **present}

    def _trials(self, run: RunFile) -> Iterator[Trial]:
        for example in self._examples:
            source = example.tensors
            target = self._target(len(next(iter(source.values()))), 5)
            # One call with no cache, which shares nothing with the way that the graphs work.
            expected: Any = self._loaded(**source, decoder_input_ids=target, use_cache=False)
            got = run("encoder_model.onnx", source)
            hidden = {"last_hidden_state": expected["encoder_last_hidden_state"]}
            yield Trial(describe(source), got, hidden)
            given = self._layout.empty(len(target)) | {s.past: got[s.present] for s in self._cross}
            given["encoder_hidden_states"] = got["last_hidden_state"]
            if "attention_mask" in source:
                given["encoder_attention_mask"] = source["attention_mask"]
            for start, end in spans(target.shape[1]):
                got = run("decoder_model.onnx", given | {"input_ids": target[:, start:end]})
                given |= {slot.past: got[slot.present] for slot in self._own}
                logits = {"logits": expected["logits"][:, start:end]}
                yield Trial(describe_step(len(target), start, end), got, logits)


def plan_encoder_decoder(loaded: Pretrained, examples: tuple[Example, Example]) -> Plan:
    return _EncoderDecoder(loaded, examples).plan()
