# A plugin with no code: three custom ops, each as a formula of PyTorch's own.
format: 1
name: audio
version: 1.0.0
description: Translates the audio ops to standard ONNX

signatures:
  - "audio::snake(Tensor x, Tensor alpha) -> Tensor"
  - "audio::decibels(Tensor power, float? floor=None) -> Tensor"
  - "audio::mid_side(Tensor left, Tensor right) -> (Tensor, Tensor)"

ops:
  - {op: audio::snake, formula: "x + sin(alpha * x) ** 2 / alpha"}
  - {op: audio::decibels, when: {floor: null}, formula: "10 * log10(power)"}
  - {op: audio::decibels, formula: "clamp(10 * log10(power), min=floor)"}
  - {op: audio::mid_side, formula: "((left + right) / 2, (left - right) / 2)"}
