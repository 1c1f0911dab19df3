"""Models that continue a text: one graph for the prompt and for each later step."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from opweave._pretrained.cache import PAST, Layout, whole_history
from opweave._pretrained.examples import BATCH, SEQUENCE, Example
from opweave._pretrained.graphs import Graph, Plan, RunFile, Tensors, Trial
from opweave._pretrained.loading import Pretrained
from opweave._pretrained.one_pass import plan_one_pass
from opweave._verification.comparison import Comparison
from opweave.errors import CaptureError, warn

TOTAL = "total_sequence_length"
# How many of an example's tokens are given one by one, after the prompt.
LATER_STEPS = 2


def spans(length: int) -> list[tuple[int, int]]:
    """The tokens of each step."""
    prompt = max(length - LATER_STEPS, 1)
    return [(0, prompt), *((start, start + 1) for start in range(prompt, length))]


def describe_step(batch: int, start: int, end: int) -> str:
    return f"{end - start} new and {start} cached tokens in a batch of {batch}"


class _Decoder:
    def __init__(self, loaded: Pretrained, examples: tuple[Example, Example]) -> None:
        self._loaded = loaded
        self._examples = examples

    def _step_inputs(self, text: Tensors, start: int, end: int) -> dict[str, torch.Tensor]:
        """As `generate` makes them."""
        ids = text["input_ids"]
        mask = text.get("attention_mask", torch.ones_like(ids))
        inputs = {
            "input_ids": ids[:, start:end],
            "attention_mask": mask[:, :end],
            "position_ids": (mask.cumsum(1) - 1).clamp(min=0)[:, start:end],
        }
        return {name: x.contiguous() for name, x in inputs.items() if self._loaded.takes(name)}

    def _prompt(self, batch: int, length: int) -> dict[str, torch.Tensor]:
        ids = self._examples[1].resized({SEQUENCE: length}).tensors["input_ids"]
        return self._step_inputs({"input_ids": ids[[0] * batch]}, 0, length)

    def _prompted(self, batch: int, length: int) -> Any:
        with whole_history():
            return self._loaded(**self._prompt(batch, length), use_cache=True)

    def plan(self) -> Plan | None:
        """None for a model that keeps no cache."""
        from transformers.generation.utils import ALL_CACHE_NAMES

        first = self._prompted(1, 5)
        names = [n for n in ALL_CACHE_NAMES if first.get(n) is not None and self._loaded.takes(n)]
        if not names:
            return None
        self._argument = names[0]
        second = self._prompted(2, 7)
        axes = {BATCH: (1, 2), PAST: (5, 7)}
        self._layout = Layout(first[self._argument], second[self._argument], axes)
        slots = self._layout.slots
        self._crops = any(getattr(second[self._argument], "is_sliding", ())) and self._needs_crops()
        self._is_recurrent = any(PAST not in slot.sizes for slot in slots)
        if self._is_recurrent:
            self._require_zeros_to_start(second["logits"])
        outputs = {"logits": {0: BATCH, 1: SEQUENCE}} | {
            slot.present: {
                axis: TOTAL if name == PAST else name for axis, name in slot.axes.items()
            }
            for slot in slots
        }
        graph = Graph("model.onnx", self._forward, self._example(), outputs)
        return Plan([graph], self._trials, slots)

    def _needs_crops(self) -> bool:
        """Whether the model leaves its window to the cache. A narrow one shows that soon."""

        def second_step() -> Any:
            text = self._examples[1].resized({SEQUENCE: 7}).tensors
            cache = self._loaded(**self._step_inputs(text, 0, 6), use_cache=True)[self._argument]
            inputs = self._step_inputs(text, 6, 7) | {self._argument: cache}
            return self._loaded(**inputs, use_cache=True)["logits"]

        config = self._loaded.model.config.get_text_config(decoder=True)
        with contextlib.ExitStack() as stack:
            for name in ("sliding_window", "attention_chunk_size"):
                if window := getattr(config, name, None):
                    stack.callback(setattr, config, name, window)
                    setattr(config, name, 3)
            expected = second_step()
            with whole_history():
                return bool(Comparison(None, None).difference(second_step(), expected))

    def _require_zeros_to_start(self, expected: torch.Tensor) -> None:
        got = self._step(self._prompt(2, 7) | self._layout.empty(2))["logits"]
        if Comparison(None, None).difference(got, expected):
            raise CaptureError(
                "the model does not take a state of zeros for an empty cache\n"
                "  help: wrap the model's step in a module of your own, and call opweave.export"
            )

    def _example(self) -> Example:
        text = self._examples[0].resized({SEQUENCE: 9})
        tensors = self._step_inputs(text.tensors, 5, 9)
        sizes = {BATCH: len(tensors["input_ids"]), PAST: 5}
        axes = {k: {0: BATCH, 1: TOTAL if k == "attention_mask" else SEQUENCE} for k in tensors}
        for slot in self._layout.slots:
            tensors[slot.past], axes[slot.past] = slot.zeros(sizes), slot.axes
        return Example(tensors, axes).fixed({} if BATCH in text.sizes else {BATCH: sizes[BATCH]})

    def _forward(self, inputs: Tensors) -> Tensors:
        if not self._is_recurrent:
            return self._step(inputs)
        batch, length = inputs["input_ids"].shape

        def lone_token() -> Tensors:
            names = inputs.keys() & {"input_ids", "position_ids"}
            return self._step({**inputs, **{k: inputs[k].reshape(batch, 1) for k in sorted(names)}})

        # Recurrent layers have code of their own for a lone token. One branch settles all of it.
        return torch.cond(length > 1, lambda: self._step(inputs), lone_token)  # type: ignore[no-any-return]

    def _step(self, inputs: Tensors) -> Tensors:
        given = {k: x for k, x in inputs.items() if not k.startswith("past_key_values.")}
        batch, length = given["input_ids"].shape
        past = self._layout.past_length(inputs)
        if "attention_mask" in given and past is not None:
            # The model need not ask how long the mask is.
            given["attention_mask"] = given["attention_mask"].reshape(batch, past + length)
        elif "attention_mask" in given:
            past = given["attention_mask"].shape[1] - length
        with whole_history(crops=self._crops):
            cache = {self._argument: self._layout.filled(inputs, past)}
            results = self._loaded(**given, **cache, use_cache=True)
        present = self._layout.read(results[self._argument], self._layout.slots)
        return {"logits": results["logits"], **present}

    def _trials(self, run: RunFile) -> Iterator[Trial]:
        for example in self._examples:
            batch, length = example.tensors["input_ids"].shape
            ours = self._layout.empty(batch)
            theirs: dict[str, Any] = {}
            for start, end in spans(length):
                inputs = self._step_inputs(example.tensors, start, end)
                got = run("model.onnx", inputs | ours)
                expected = self._loaded(**inputs, **theirs, use_cache=True)
                ours = {slot.past: got[slot.present] for slot in self._layout.slots}
                theirs = {self._argument: expected[self._argument]}
                # What follows a padding token means nothing, and is not the same in all kernels.
                mask = inputs.get("attention_mask", torch.ones(batch, end))
                real = mask[:, start:].bool()
                yield Trial(
                    describe_step(batch, start, end),
                    {"logits": got["logits"][real]},
                    {"logits": expected["logits"][real]},
                )


def plan_decoder(loaded: Pretrained, examples: tuple[Example, Example]) -> Plan:
    if plan := _Decoder(loaded, examples).plan():
        return plan
    warn("the model keeps no cache, so each step takes the whole text")
    return plan_one_pass(loaded, examples)
