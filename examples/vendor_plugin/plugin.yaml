# A vendor's plugin, for an imaginary accelerator: what it can run, and what it runs best.
format: 1
name: acme_npu
version: 1.0.0
description: Lowers to the Acme NPU
library: acme_npu_ops
domains: {com.acme: 1}

target:
  opset: 17
  deny: [Neg, Reciprocal, Loop, If, NonZero]
  limits:
    Conv: {kernel_shape: {max: 7}}
    Reshape: {allowzero: 0}
  deny_dtypes: [float64]
  max_rank: 5
  static_shapes: true

ops:
  # An override of one form of an op; the others keep the built-in translation.
  - {op: aten::gelu, when: {approximate: tanh}, node: com.acme::FastGelu, inputs: [self]}
  # A lowering that looks at shapes, and declines those that the hardware lacks.
  - {op: aten::linear, function: tiled_linear}

patterns:
  - match: "x * rsqrt(mean(x ** 2, [-1], True) + eps) * gain"
    when: {eps: {constant: true}, gain: {rank: 1}}
    node: com.acme::RmsNorm
    inputs: [x, gain]
    attributes: {epsilon: $eps}
