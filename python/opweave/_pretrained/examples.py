"""Inputs of the kind that a model meets in use: sentences, a picture or a voice."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from opweave._pretrained.loading import Pretrained
from opweave.errors import UsageError

BATCH = "batch_size"
SEQUENCE = "sequence_length"

_SENTENCES = (
    "The ferry to Lisbon leaves at nine, unless the wind turns before then.",
    "Two owls were calling from the old barn.",
    "Maria planted beans along the south wall last spring.",
)
_MOST_TOKENS = 20


@dataclasses.dataclass(frozen=True)
class Example:
    """`axes` names those of each tensor that may vary."""

    tensors: dict[str, torch.Tensor]
    axes: dict[str, dict[int, str]]
    # Whether the user has chosen sizes, which a processor does not give by itself.
    is_resized: bool = False

    @property
    def sizes(self) -> dict[str, int]:
        return {
            name: self.tensors[key].shape[axis]
            for key, axes in self.axes.items()
            for axis, name in axes.items()
        }

    def resized(self, sizes: Mapping[str, int]) -> Example:
        """Stretched or shrunk along the axes of these names."""
        tensors = dict(self.tensors)
        for key, axes in self.axes.items():
            for axis, name in axes.items():
                if name in sizes:
                    taken = torch.arange(sizes[name]) * tensors[key].shape[axis] // sizes[name]
                    tensors[key] = tensors[key].index_select(axis, taken)
        return Example(tensors, self.axes)

    def fixed(self, sizes: Mapping[str, int]) -> Example:
        """Resized, and with those axes no longer free."""
        axes = {
            key: {axis: name for axis, name in axes.items() if name not in sizes}
            for key, axes in self.axes.items()
        }
        return Example(self.resized(sizes).tensors, axes)


def _encoded(loaded: Pretrained, sentence: str) -> dict[str, list[int]]:
    if loaded.tokenizer is not None:
        return {key: ids[:_MOST_TOKENS] for key, ids in loaded.tokenizer(sentence).items()}
    count = loaded.model.config.get_text_config().vocab_size
    words = [sum(word.encode()) for word in sentence.split()]
    return {"input_ids": [count - 1 - word % max(count - 4, 1) for word in words]}


def _text(loaded: Pretrained, sentences: tuple[str, ...]) -> Example:
    """Padded on the left for a model that continues the text, else on the right."""
    rows = [_encoded(loaded, sentence) for sentence in sentences]
    for row in rows:
        row["attention_mask"] = [1] * len(row["input_ids"])
    config = loaded.model.config
    side = "left" if loaded.task.generates and not config.is_encoder_decoder else "right"
    pad = max(getattr(config.get_text_config(), "pad_token_id", None) or 0, 0)
    tensors: dict[str, torch.Tensor] = {
        key: torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(row[key]) for row in rows], True, pad * (key == "input_ids"), side
        )
        for key in ("input_ids", "attention_mask", "token_type_ids")
        if key in rows[0] and loaded.takes(key)
    }
    return Example(tensors, {key: {0: BATCH, 1: SEQUENCE} for key in tensors})


def _picture(seed: int) -> Any:
    """Discs of colour before a graded, grainy sky, as [height, width, 3] bytes."""
    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[:240, :320]
    picture = np.stack([rows * 0.5 + 60, columns * 0.3 + 90, 230 - rows * 0.6], -1)
    for row, column, radius in random.uniform((30, 30, 15), (210, 290, 60), (6, 3)):
        picture[np.hypot(rows - row, columns - column) < radius] = random.uniform(20, 235, 3)
    return (picture + random.normal(0, 6, picture.shape)).clip(0, 255).astype(np.uint8)


def _images(loaded: Pretrained) -> Example:
    if loaded.preprocessor is None:
        config = loaded.model.config
        size = np.broadcast_to(getattr(config, "image_size", 224), 2)
        shape = (2, getattr(config, "num_channels", 3), *size.tolist())
        tensors = {"pixel_values": torch.randn(shape, generator=torch.Generator().manual_seed(0))}
    else:
        from PIL import Image

        pictures = [Image.fromarray(_picture(seed)) for seed in range(2)]
        made = loaded.preprocessor(pictures, return_tensors="pt")
        tensors = {key: value for key, value in made.items() if loaded.takes(key)}
    plane = tensors["pixel_values"].shape[-2:]
    axes = {
        key: {0: BATCH}
        | ({x.ndim - 2: "height", x.ndim - 1: "width"} if x.shape[-2:] == plane else {})
        for key, x in tensors.items()
    }
    return Example(tensors, axes)


def _voice(seconds: float, pitch: float, rate: int) -> Any:
    """Syllables of a gliding vowel."""
    time = np.arange(int(seconds * rate)) / rate
    phase = 2 * np.pi * pitch * (time + 0.1 * time**2)
    vowel = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 12))
    breath = np.random.default_rng(0).normal(0, 0.005, time.shape)
    return (0.2 * vowel * np.sin(4 * np.pi * time) ** 2 + breath).astype(np.float32)


def _sounds(loaded: Pretrained) -> Example:
    extractor, main = loaded.preprocessor, loaded.model.main_input_name
    if extractor is None and main != "input_values":
        raise UsageError(
            f"the model takes '{main}', and has no preprocessor_config.json to make that with; "
            "save its processor in the same folder"
        )

    def prepared(seconds: float) -> dict[str, torch.Tensor]:
        rate = getattr(extractor, "sampling_rate", 16000)
        voices = [_voice(seconds, pitch, rate) for pitch in (120, 210)]
        if extractor is None:
            return {main: torch.from_numpy(np.stack(voices))}
        made = extractor(voices, sampling_rate=rate, return_tensors="pt")
        return {key: value for key, value in made.items() if loaded.takes(key)}

    tensors, shorter = prepared(2), prepared(1)
    axes = {
        key: {0: BATCH} | {i: SEQUENCE for i, n in enumerate(x.shape) if n != shorter[key].shape[i]}
        for key, x in tensors.items()
    }
    # Extractors give masks as int32, and all other models take them as int64.
    return Example({k: x if x.is_floating_point() else x.long() for k, x in tensors.items()}, axes)


def examples(loaded: Pretrained) -> tuple[Example, Example]:
    """A batch of two, and a batch of one in which every other free axis differs too."""
    main = loaded.model.main_input_name
    if main == "input_ids":
        return _text(loaded, _SENTENCES[:2]), _text(loaded, _SENTENCES[2:])
    first = _images(loaded) if main == "pixel_values" else _sounds(loaded)
    sizes = first.sizes
    # Many image models halve their input five times.
    others = {
        BATCH: 1,
        SEQUENCE: sizes.get(SEQUENCE, 0) * 3 // 4,
        "height": min(sizes.get("height", 0), 224) + 32,
        "width": min(sizes.get("width", 0), 224) + 64,
    }
    return first, first.resized(others)
