import json
from pathlib import Path

import onnx
import opweave
import pytest
import torch
import transformers
from tiny_models import TEXT, Session, as_past, assert_steps_match, llama, saved, tokenizer

pytestmark = pytest.mark.filterwarnings("ignore::opweave.ExportWarning")
TARGETS = ["default", "onnxruntime"]
DECODERS = {
    "llama": {"num_key_value_heads": 2},
    "gpt2": {},
    "mistral": {"num_key_value_heads": 1, "sliding_window": 3},
    "bloom": {},
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", DECODERS)
def test_one_decoder_serves_the_prompt_and_later_steps(kind, target):
    model = saved("ForCausalLM", kind, **TEXT, **DECODERS[kind])
    result = opweave.export_pretrained("source", "out", target=target)
    assert result.task == "text-generation" and result.largest_error < 1e-4
    assert_steps_match(model, "out/model.onnx")
    assert_steps_match(model, "out/model.onnx", lengths=(1, 1, 5), batch=1)


def test_a_window_that_only_the_cache_keeps():
    model = saved("ForCausalLM", "moshi", **TEXT, ffn_dim=48, sliding_window=4)
    opweave.export_pretrained("source", "out")
    session, ids = Session("out/model.onnx"), torch.randint(3, 50, (1, 20))
    ours, theirs = session.empty_cache(1), None
    for start, end in [(0, 2), (2, 3), (3, 19), (19, 20)]:
        step = {"input_ids": ids[:, start:end], "position_ids": torch.arange(start, end)[None]}
        step["attention_mask"] = torch.ones(1, end, dtype=torch.int64)
        ours = as_past(session(**ours, **step))
        expected = model(**step, past_key_values=theirs, use_cache=True)
        theirs = expected.past_key_values
        torch.testing.assert_close(ours["logits"], expected.logits, rtol=1e-3, atol=1e-4)


def test_a_recurrent_state_starts_as_zeros():
    model = saved("ForCausalLM", "lfm2", **TEXT, num_key_value_heads=2, full_attn_idxs=[1])
    exec(opweave.export_pretrained("source", "out").usage, {})
    session = assert_steps_match(model, "out/model.onnx")
    assert session.inputs["past_key_values.0.conv_states.0"] == ["batch_size", 32, 3]
    assert not Path("out/genai_config.json").exists()


def test_names_are_those_of_the_ecosystem():
    llama(num_hidden_layers=1)
    opweave.export_pretrained("source", "out")
    session = Session("out/model.onnx")
    assert session.inputs == {
        "input_ids": ["batch_size", "sequence_length"],
        "attention_mask": ["batch_size", "total_sequence_length"],
        "position_ids": ["batch_size", "sequence_length"],
        "past_key_values.0.key": ["batch_size", 2, "past_sequence_length", 8],
        "past_key_values.0.value": ["batch_size", 2, "past_sequence_length", 8],
    }
    assert list(session.outputs) == ["logits", "present.0.key", "present.0.value"]
    weights = {each.name for each in onnx.load("out/model.onnx").graph.initializer}
    assert "model.layers.0.mlp.up_proj.weight" in weights


def generated(model, **inputs):
    return model.generate(**inputs, max_new_tokens=20, do_sample=False)[0].tolist()


def test_the_printed_lines_generate_what_the_model_does(capsys):
    model, names = llama(), {}
    exec(opweave.export_pretrained("source", 'it\'s "here"').usage, names)
    assert names["ids"] == generated(model, input_ids=torch.tensor([names["ids"][:5]]))


def test_onnxruntime_genai_generates_what_the_model_does():
    model = llama(eos_token_id=49)
    opweave.export_pretrained("source", "out", target="onnxruntime")
    decoder = json.loads(Path("out/genai_config.json").read_text())["model"]["decoder"]
    assert (decoder["num_key_value_heads"], decoder["head_size"]) == (2, 8)
    genai = pytest.importorskip("onnxruntime_genai")
    expected = generated(model, input_ids=torch.tensor([[3, 4, 5]]))
    loaded = genai.Model("out")
    settings = genai.GeneratorParams(loaded)
    settings.set_search_options(max_length=len(expected))
    generator = genai.Generator(loaded, settings)
    generator.append_tokens([3, 4, 5])
    while not generator.is_done():
        generator.generate_next_token()
    assert generator.get_sequence(0).tolist() == [each for each in expected if each != 49]


def test_a_model_without_a_cache_takes_the_whole_text():
    saved("ForCausalLM", "openai-gpt", **TEXT)
    with pytest.warns(opweave.ExportWarning, match="keeps no cache"):
        opweave.export_pretrained("source", "out")
    assert list(Session("out/model.onnx").outputs) == ["logits"]
    assert not Path("out/genai_config.json").exists()


def t5():
    sizes = {"d_model": 32, "d_ff": 48, "d_kv": 8, "num_heads": 4, "num_layers": 2}
    model = saved(
        "ForSeq2SeqLM", "t5", tokenizer(), **sizes, vocab_size=50, decoder_start_token_id=0
    )
    mask = torch.tensor([[1] * 7, [1] * 4 + [0] * 3, [1] * 7])
    return model, {"input_ids": torch.randint(3, 50, (3, 7)), "attention_mask": mask}


def whisper():
    sizes = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in
             {"layers": 2, "attention_heads": 4, "ffn_dim": 48}.items()}  # fmt: skip
    ids = dict.fromkeys(
        ("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 1
    )
    extractor = transformers.WhisperFeatureExtractor(chunk_length=1)
    sizes |= {"d_model": 32, "vocab_size": 50, "max_source_positions": 50, "init_std": 0.2}
    model = saved("ForSpeechSeq2Seq", "whisper", extractor, **sizes, **ids)
    return model, {"input_features": torch.randn(3, 80, 100)}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("make", [t5, whisper])
def test_an_encoder_decoder_computes_its_cross_attention_keys_once(make, target):
    model, source = make()
    exec(opweave.export_pretrained("source", "out", target=target).usage, {})
    encoder, decoder = Session("out/encoder_model.onnx"), Session("out/decoder_model.onnx")
    given = as_past(encoder(**source)) | decoder.empty_cache(3)
    given["encoder_hidden_states"] = given["last_hidden_state"]
    given["encoder_attention_mask"] = source.get("attention_mask")
    ids = torch.randint(3, 50, (3, 6))
    expected = model(**source, decoder_input_ids=ids).logits
    for span in (slice(0, 1), slice(1, 5), slice(5, 6)):
        given |= as_past(decoder(**given, input_ids=ids[:, span]))
        torch.testing.assert_close(given["logits"], expected[:, span], rtol=1e-3, atol=1e-4)
    graph = onnx.load("out/decoder_model.onnx").graph
    readers = {node.op_type for node in graph.node if "encoder_hidden_states" in node.input}
    assert readers <= {"Shape"}
    weights = [each.name for each in onnx.load("out/encoder_model.onnx").graph.initializer]
    assert sum("decoder" in name and name.endswith("weight") for name in weights) == 4
