"""Loads a model for its task, with what prepares its inputs."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from opweave._pretrained.extras import one_line, require
from opweave._pretrained.hub import Source, read_json
from opweave._pretrained.tasks import SENTENCE_EMBEDDING, Task, find_task
from opweave._pretrained.weights import loading_into_files
from opweave.errors import Error, UsageError

_TOKENIZER_FILES = ("tokenizer*", "vocab*", "*.model")
_NEEDS_TRUST = "runs code from its own repository; read that code, then pass --trust-remote-code"


@dataclasses.dataclass(frozen=True)
class Pretrained:
    """`module` holds all the weights: it is `model`, or `model` with the steps that pool it.

    `preprocessor` is for images or sound. `missing` names weights that the checkpoint lacks.
    """

    task: Task
    model: Any
    module: torch.nn.Module
    tokenizer: Any = None
    preprocessor: Any = None
    missing: tuple[str, ...] = ()

    def takes(self, name: str) -> bool:
        return name in inspect.signature(self.model.forward).parameters

    def __call__(self, **inputs: Any) -> Mapping[str, Any]:
        if self.module is not self.model:
            return self.module(inputs)  # type: ignore[no-any-return]
        return self.model(**inputs, return_dict=True)  # type: ignore[no-any-return]

    def save_descriptions(self, folder: Path) -> None:
        generation = self.model.generation_config if self.task.generates else None
        if generation is not None:
            # Its own save_pretrained refuses settings that many published models have.
            generation.to_json_file(folder / "generation_config.json")
        for each in (self.model.config, self.tokenizer, self.preprocessor):
            if each is not None:
                each.save_pretrained(folder)


@contextlib.contextmanager
def _refusals(source: Source) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except pickle.UnpicklingError as error:
        raise UsageError(
            f"the checkpoint of {source.name} is damaged, or is a pickle that holds more than "
            "weights, which could run code; get one in the safetensors format"
        ) from error
    except Exception as error:
        if "trust_remote_code" in str(error) and not source.trust_remote_code:
            raise UsageError(f"{source.name} {_NEEDS_TRUST}") from error
        if isinstance(error, ImportError) and "timm" in str(error):
            require("timm", "timm")
        raise UsageError(
            f"cannot load {source.name}: {one_line(error)}; check that its files are whole, "
            "and that transformers can load it"
        ) from error


def read_task(source: Source, asked: str | None) -> Task:
    from transformers import AutoConfig

    with _refusals(source):
        if "pretrained_cfg" in read_json(source.folder / "config.json"):
            require("timm", "timm")
        trust = source.trust_remote_code
        config = AutoConfig.from_pretrained(source.folder, trust_remote_code=trust)
        kinds = [each["type"] for each in source.sentence_modules]
    task = find_task(config, asked, has_pooling=any(kind.endswith("Pooling") for kind in kinds))
    if task is SENTENCE_EMBEDDING:
        if not trust and not all(kind.startswith("sentence_transformers.") for kind in kinds):
            raise UsageError(f"{source.name} {_NEEDS_TRUST}")
        require("sentence_transformers", "sentence-transformers")
    return task


def _processors(source: Source, model: Any) -> tuple[Any, Any]:
    import transformers

    def load(kind: str, *files: str) -> Any:
        if not any(any(source.folder.glob(pattern)) for pattern in files):
            return None
        trust = source.trust_remote_code
        return getattr(transformers, kind).from_pretrained(source.folder, trust_remote_code=trust)

    tokenizer = load("AutoTokenizer", *_TOKENIZER_FILES)
    if model.main_input_name == "input_ids":
        return tokenizer, None
    # timm describes its preprocessing in the config.
    file = "config.json" if hasattr(model.config, "pretrained_cfg") else "*processor_config.json"
    takes_images = model.main_input_name == "pixel_values"
    return tokenizer, load("AutoImageProcessor" if takes_images else "AutoFeatureExtractor", file)


def load(source: Source, task: Task, scratch: Path) -> Pretrained:
    import transformers

    options: dict[str, Any] = {"dtype": torch.float32, "weights_only": True}
    trust = source.trust_remote_code
    with _refusals(source), loading_into_files(scratch):
        if task is SENTENCE_EMBEDDING:
            from sentence_transformers import SentenceTransformer

            whole = SentenceTransformer(
                str(source.folder), device="cpu", trust_remote_code=trust, model_kwargs=options
            )
            return Pretrained(task, whole.transformers_model, whole.eval(), whole.tokenizer)
        config = read_json(source.folder / "config.json")
        if "pretrained_cfg" in config and (given := config.get("model_args")):
            # timm may save this here too, and transformers would then pass it twice.
            options["model_args"] = {k: v for k, v in given.items() if k != "num_classes"}
        model, found = getattr(transformers, task.auto_class).from_pretrained(
            source.folder, trust_remote_code=trust, output_loading_info=True, **options
        )
        tokenizer, preprocessor = _processors(source, model)
    missing = tuple(sorted(found["missing_keys"]))
    # They were drawn at random. As NaN, they show in any result that depends on them.
    for name, weight in model.state_dict().items():
        if name in missing and weight.is_floating_point():
            weight.fill_(torch.nan)
    return Pretrained(task, model.eval(), model, tokenizer, preprocessor, missing)
