"""The tasks, and which of them a model was made for."""

from __future__ import annotations

import dataclasses
from typing import Any

from opweave.errors import UsageError


@dataclasses.dataclass(frozen=True)
class Task:
    """`head` ends the name of an auto class of transformers, and `table` that of its mapping."""

    name: str
    head: str
    table: str
    outputs: tuple[str, ...] = ("logits",)
    generates: bool = False

    @property
    def auto_class(self) -> str:
        return f"AutoModelFor{self.head}" if self.head else "AutoModel"

    def classes(self, config: Any) -> tuple[str, ...]:
        """The names of those that do this task for a model of this kind."""
        from transformers.models.auto import modeling_auto

        if own := (getattr(config, "auto_map", None) or {}).get(self.auto_class):
            return (own.rpartition(".")[2],)
        table = f"MODEL_FOR_{self.table}_MAPPING_NAMES" if self.table else "MODEL_MAPPING_NAMES"
        found = getattr(modeling_auto, table).get(config.model_type, ())
        return (found,) if isinstance(found, str) else tuple(found)


SENTENCE_EMBEDDING = Task("sentence-similarity", "", "", ("token_embeddings", "sentence_embedding"))

# Of several that list a class, the first counts.
_TASKS = (
    Task("automatic-speech-recognition", "SpeechSeq2Seq", "SPEECH_SEQ_2_SEQ", generates=True),
    Task("automatic-speech-recognition", "CTC", "CTC"),
    Task("text2text-generation", "Seq2SeqLM", "SEQ_TO_SEQ_CAUSAL_LM", generates=True),
    Task("text-generation", "CausalLM", "CAUSAL_LM", generates=True),
    Task("fill-mask", "MaskedLM", "MASKED_LM"),
    Task("text-classification", "SequenceClassification", "SEQUENCE_CLASSIFICATION"),
    Task("token-classification", "TokenClassification", "TOKEN_CLASSIFICATION"),
    Task(
        "question-answering",
        "QuestionAnswering",
        "QUESTION_ANSWERING",
        ("start_logits", "end_logits"),
    ),
    Task("image-classification", "ImageClassification", "IMAGE_CLASSIFICATION"),
    Task("object-detection", "ObjectDetection", "OBJECT_DETECTION", ("logits", "pred_boxes")),
    Task("audio-classification", "AudioClassification", "AUDIO_CLASSIFICATION"),
    Task("feature-extraction", "", "", ("last_hidden_state",)),
    SENTENCE_EMBEDDING,
)
TASK_NAMES = tuple(dict.fromkeys(task.name for task in _TASKS))


def task_name(given: str) -> str:
    name = given.strip().lower().replace("_", "-")
    if name not in TASK_NAMES:
        raise UsageError(f"there is no task '{given}'; choose from {', '.join(TASK_NAMES)}")
    return name


def find_task(config: Any, asked: str | None, *, has_pooling: bool) -> Task:
    possible = [
        task
        for task in _TASKS
        if task.classes(config) and (has_pooling or task is not SENTENCE_EMBEDDING)
    ]
    if not possible:
        raise UsageError(
            f"a model of type '{config.model_type}' has no task that this command knows; "
            "load it in Python, and call opweave.export"
        )
    if asked is None and has_pooling:
        asked = SENTENCE_EMBEDDING.name
    # timm's configs name no class, and its models all classify images.
    if asked is None and not config.architectures and hasattr(config, "pretrained_cfg"):
        asked = "image-classification"
    saved = set(config.architectures or ())
    for task in possible:
        if task.name == asked if asked else saved.intersection(task.classes(config)):
            return task
    choices = ", ".join(dict.fromkeys(task.name for task in possible))
    problem = f"has no task '{asked}'" if asked else "does not show its task in its config"
    raise UsageError(f"this {config.model_type} model {problem}; give --task, from {choices}")
