from pathlib import Path

import opweave
import pytest
import timm
import torch
import transformers
from tiny_models import SIZES, TEXT, Session, saved, tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::opweave.ExportWarning")


def assert_exports(model, found, inputs, outputs=("logits",), **options):
    result = opweave.export_pretrained("source", "out", **options)
    assert result.task == found
    exec(result.usage, {})
    session = Session("out/model.onnx")
    assert tuple(session.outputs) == outputs
    got, expected = session(**inputs), model(**inputs)
    for name in outputs:
        torch.testing.assert_close(got[name], expected[name], rtol=1e-3, atol=1e-4)
    return session


def text():
    return {
        "input_ids": torch.randint(3, 50, (3, 5)),
        "attention_mask": torch.tensor([[1] * 5, [1, 1, 0, 0, 0], [1] * 5]),
    }


@pytest.mark.parametrize(
    ("head", "task", "outputs"),
    [
        ("ForSequenceClassification", "text-classification", ("logits",)),
        ("ForTokenClassification", "token-classification", ("logits",)),
        ("ForQuestionAnswering", "question-answering", ("start_logits", "end_logits")),
        ("ForMaskedLM", "fill-mask", ("logits",)),
        ("", "feature-extraction", ("last_hidden_state",)),
    ],
)
def test_the_task_of_a_text_model_is_found(head, task, outputs):
    assert_exports(saved(head, "bert", tokenizer(), **TEXT), task, text(), outputs)


def test_another_task_may_be_asked_for():
    model = saved("ForMaskedLM", "bert", **TEXT).bert
    outputs = ("last_hidden_state",)
    assert_exports(model, "feature-extraction", text(), outputs, task="Feature_Extraction")


def test_an_axis_may_be_fixed():
    model = saved("ForTokenClassification", "bert", tokenizer(), **TEXT)
    sizes = {"batch_size": 3, "sequence_length": 5}
    session = assert_exports(model, "token-classification", text(), fixed_axes=sizes)
    assert session.inputs["input_ids"] == [3, 5]


def test_a_sentence_model_keeps_its_pooling():
    library = pytest.importorskip("sentence_transformers")
    modules = library.sentence_transformer.modules
    saved("", "bert", tokenizer(), folder="base", **TEXT)
    steps = [modules.Transformer("base"), modules.Pooling(32), modules.Dense(32, 8)]
    model = library.SentenceTransformer(modules=[*steps, modules.Normalize()]).eval()
    model.save("source", create_model_card=False)
    outputs = "token_embeddings", "sentence_embedding"
    assert_exports(lambda **inputs: model(inputs), "sentence-similarity", text(), outputs)


def test_an_image_model_of_one_size_has_only_its_batch_dynamic():
    processor = transformers.ViTImageProcessor(size={"height": 32, "width": 32})
    sizes = {**SIZES, "num_hidden_layers": 1, "image_size": 32}
    model = saved("ForImageClassification", "vit", processor, **sizes)
    inputs = {"pixel_values": torch.randn(3, 3, 32, 32)}
    session = assert_exports(model, "image-classification", inputs)
    assert session.inputs == {"pixel_values": ["batch_size", 3, 32, 32]}
    assert Path("out/preprocessor_config.json").exists()


def test_a_timm_model_takes_images_of_any_size():
    model = timm.create_model("test_resnet").eval()
    timm.models.save_for_hf(
        model, "source", model_args={"num_classes": 1000}, safe_serialization=True
    )
    inputs = {"pixel_values": torch.randn(3, 3, 70, 45)}
    assert_exports(
        lambda pixel_values: {"logits": model(pixel_values)}, "image-classification", inputs
    )


def test_detection():
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 8], depths=[1, 1], out_features=["stage2"]
    )
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 48, "longest_edge": 64})
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 5}
    model = saved("ForObjectDetection", "detr", processor, backbone_config=backbone, **sizes)
    mask = torch.ones(3, 40, 72, dtype=torch.int64)
    mask[0, 20:] = 0
    inputs = {"pixel_values": torch.randn(3, 3, 40, 72), "pixel_mask": mask}
    assert_exports(model, "object-detection", inputs, ("logits", "pred_boxes"))


def test_speech_by_ctc():
    front = {"conv_dim": (8, 8), "conv_stride": (20, 10), "conv_kernel": (20, 10)}
    front |= {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    model = saved("ForCTC", "wav2vec2", transformers.Wav2Vec2FeatureExtractor(), **TEXT, **front)
    assert_exports(model, "automatic-speech-recognition", {"input_values": torch.randn(3, 1234)})
