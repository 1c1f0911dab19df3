"""Times `python -m opweave export` on models of the hub, and compares the results with PyTorch.

    ./dev exec python tests/benchmark/pretrained.py [--optimum FOLDER] [--speech FILE.wav] [NAME...]

optimum-onnx needs an older transformers, so `--optimum` is a folder to which `pip install --target`
has put both. `--speech` is 16-bit mono sound; without it the speech models hear noise.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

# With the task, which optimum does not find for a model in the cache.
MODELS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "text-generation-with-past",
    "openai/whisper-tiny": "automatic-speech-recognition-with-past",
    "google-t5/t5-small": "text2text-generation-with-past",
    "sentence-transformers/all-MiniLM-L6-v2": "feature-extraction",
    "dslim/bert-base-NER": "token-classification",
    "google/vit-base-patch16-224": "image-classification",
    "facebook/detr-resnet-50": "object-detection",
    "facebook/wav2vec2-base-960h": "automatic-speech-recognition",
    "timm/resnet18.a1_in1k": "image-classification",
}
TEXTS = [
    "translate English to German: The house is wonderful, and Anna has lived there for years.",
    "summarize: It rained.",
    "translate English to French: How old is the bridge in Geneva?",
]


def cost(command, folder, **variables):
    child = subprocess.Popen(
        [sys.executable, "-m", *command, folder],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | variables,
    )
    _, status, used = os.wait4(child.pid, 0)
    if status:
        return "fails"
    size = sum(each.stat().st_size for each in folder.glob("*.onnx*"))
    seconds = used.ru_utime + used.ru_stime
    return f"{seconds:.1f} s, {used.ru_maxrss / 1e6 * 1.024:.2f} GB, {size / 1e6:.0f} MB"


def sample(model, folder, speech):
    import numpy as np
    import transformers
    from PIL import Image

    if model.main_input_name == "input_ids":
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        return tokenizer(TEXTS, padding=True, return_tensors="pt")
    if model.main_input_name == "pixel_values":
        image = Image.effect_mandelbrot((500, 420), (-2, -1.2, 1, 1.2), 50).convert("RGB")
        return transformers.AutoImageProcessor.from_pretrained(folder)(image, return_tensors="pt")
    sound = np.random.default_rng(0).normal(0, 0.1, 50000)
    if speech:
        with wave.open(speech) as file:
            given = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 2**15
            times = np.arange(0, len(given), file.getframerate() / 16000)
        sound = np.interp(times, np.arange(len(given)), given)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    return extractor(sound, sampling_rate=16000, return_tensors="pt")


def equal_tokens(model, folder, inputs):
    import torch
    from tiny_models import Session, as_past

    settings = model.generation_config
    is_speech = "input_features" in inputs
    expected = model.generate(**inputs, max_new_tokens=40, return_dict_in_generate=True).sequences
    # Whisper's prompt names the language and the task.
    ids = tokens = expected[:, : 4 if is_speech else 1]
    decoder = Session(folder / "decoder_model.onnx")
    given = as_past(Session(folder / "encoder_model.onnx")(**inputs)) | decoder.empty_cache(
        len(ids)
    )
    given["encoder_hidden_states"] = given["last_hidden_state"]
    given["encoder_attention_mask"] = inputs.get("attention_mask")
    barred = [*(settings.suppress_tokens or ()), *(settings.begin_suppress_tokens or ())]
    while tokens.shape[1] < expected.shape[1]:
        given |= as_past(decoder(**given, input_ids=ids))
        given["logits"][..., barred] = -torch.inf
        has_ended = (tokens == settings.eos_token_id).any(1, keepdim=True)
        ids = given["logits"][:, -1:].argmax(-1).masked_fill(has_ended, settings.pad_token_id)
        tokens, barred = torch.cat([tokens, ids], 1), settings.suppress_tokens or []
    return f"{int((tokens == expected).sum())} of {expected.numel()} tokens"


def agreement(name, folder, speech):
    import torch
    import transformers
    from tiny_models import Session

    torch.set_grad_enabled(False)
    config = transformers.AutoConfig.from_pretrained(name)
    kind = (config.architectures or ["AutoModelForImageClassification"])[0]
    model = getattr(transformers, kind).from_pretrained(name, dtype=torch.float32).eval()
    inputs = dict(sample(model, folder, speech))
    if (folder / "encoder_model.onnx").exists():
        return equal_tokens(model, folder, inputs)
    session = Session(folder / "model.onnx")
    if "position_ids" in session.inputs:
        inputs["position_ids"] = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
    got = session(**inputs, **session.empty_cache(len(TEXTS)))
    if "sentence_embedding" in got:
        from sentence_transformers import SentenceTransformer

        embeddings = SentenceTransformer(name).encode(TEXTS, convert_to_tensor=True)
        expected = {"sentence_embedding": embeddings}
    else:
        expected = model(**inputs)
    errors = (float((got[key] - expected[key]).abs().max()) for key in got if key in expected)
    return f"{max(errors):.1e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--optimum")
    parser.add_argument("--speech")
    options = parser.parse_args()
    sys.path.append(str(Path(__file__).parents[1]))
    with tempfile.TemporaryDirectory() as scratch:
        # All commands run before torch is imported, as a child starts with its parent's peak.
        for name in options.names:
            row = [name, cost(["opweave", "export", name, "-o"], Path(scratch, name))]
            if options.optimum:
                command = ["optimum.exporters.onnx", "-m", name, "--task", MODELS[name]]
                with tempfile.TemporaryDirectory() as other:
                    row.append(cost(command, Path(other), PYTHONPATH=options.optimum))
            print(*row, sep=" | ", flush=True)
        for name in options.names:
            print(name, agreement(name, Path(scratch, name), options.speech), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
