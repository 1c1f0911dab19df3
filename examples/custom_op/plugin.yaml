# One row keeps the op whole, as a node that runtime_op.cpp teaches ONNX Runtime to run.
format: 1
name: dsp
version: 1.0.0
description: Writes dsp::smooth as a node of its own
domains: {org.example.dsp: 1}

signatures:
  - "dsp::smooth(Tensor signal, float decay=0.5) -> Tensor"

ops:
  - op: dsp::smooth
    when: {signal: {dtype: float32}}
    node: org.example.dsp::Smooth
    inputs: [signal]
    attributes: {decay: $decay}
