# Every key of format 1, as released. Later versions must read it unchanged: never edit this folder.
format: 1
name: acme
version: 1.0.0
description: A manifest of format 1
library: acme_ops
priority: 20
domains: {com.acme: 2}
include: [more/*.yaml]
signatures:
  - "acme::halve(Tensor x) -> Tensor"
  - "acme::flipped(Tensor x, Tensor? counter=None) -> Tensor"
ops:
  - {op: acme::halve, function: halve, promote: float, compute: float32, complex: parts}
  - {op: acme::flipped, formula: "t(x)", aliases: x, aliases_if: unknown, inverse: "t(result)"}
  - {op: acme::flipped, when: {counter: {not: null}}, writes: [counter]}
  - op: [aten::gelu]
    when: {approximate: {in: [tanh]}, self: {dtype: floating, rank: {min: 1, max: 4}, constant: false}}
    since: 13
    until: 20
    node: com.acme::FastGelu
    inputs: [self]
    attributes: {form: $approximate, level: 2}
  - {op: onnx::Neg, formula: "X * -1"}
  - {op: onnx::Identity, compatible: 25}
patterns:
  - {match: "x * sigmoid(x)", node: com.acme::Silu, inputs: [x]}
  - {match: "cat(parts, 0)", when: {parts: {length: 7}}, formula: "cat(parts)"}
modules:
  - {class: "*.PReLU", node: com.acme::Leaky, parameters: [weight]}
target:
  opset: 17
  ir_version: 8
  extends: default
  deny: [Reciprocal]
  limits: {Conv: {kernel_shape: {max: 7}}}
  avoid: [{op: Abs, when: {input0: {dtype: float16}}, since: 13, until: 17}]
  deny_dtypes: [float64]
  narrow_int64: true
  max_rank: 4
  static_shapes: true
