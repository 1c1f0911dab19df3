format: 1
name: onnxruntime
version: 0.1.0
description: The fused kernels of ONNX Runtime's CPU provider, where they are faster
library: onnxruntime_ops
priority: 10
domains: {com.microsoft: 1}
include: [few_bits.yaml]
target:
  extends: default
  passes: [order_heads]
passes:
  - name: order_heads
    description: Moves a reordering of attention's heads into the weights beside it
    ops:
      - {op: onnx::Transpose, when: {perm: [0, 1, 3, 2, 4]}, function: swap_heads_in_product_before}
      - {op: onnx::MatMul, when: {B: {rank: 2}}, function: swap_heads_in_product_after}
ops:
  - op: opweave::fused_attention
    when: {query: {dtype: float32}, is_causal: true}
    function: causal_attention
  - op: opweave::fused_attention
    when: {query: {dtype: float32}, is_causal: false}
    function: attention_with_cache
  # From opset 23, ONNX's own Attention is as fast.
  - op: opweave::fused_attention
    until: 22
    when: {query: {dtype: float32}, is_causal: false}
    function: multi_head_attention
  - op: onnx::RotaryEmbedding
    until: 22
    when: {X: {dtype: float32, rank: 3}, position_ids: {not: null}, rotary_embedding_dim: 0}
    node: com.microsoft::RotaryEmbedding
    inputs: [X, position_ids, cos_cache, sin_cache]
    attributes: {interleaved: $interleaved, num_heads: $num_heads}
patterns:
  # The kernel has one angle for both halves of a head, so the match reaches back to where the
  # angles are doubled.
  - match: >-
      x * unsqueeze(cos(cat([angles, angles], -1)) * gain, 1)
      + cat([-slice(x, axis, half, end), slice(x, axis, 0, half)], -1)
      * unsqueeze(sin(cat([angles, angles], -1)) * gain, 1)
    when: {x: {dtype: float32, rank: 4}, angles: {dtype: float32, rank: 3}, axis: {in: [3, -1]}}
    function: rotary_embedding
  - match: "weight * ((x + skip) * rsqrt(mean(pow(x + skip, 2), [-1], True) + eps))"
    when: {x: {dtype: float32, rank: 3}, skip: {dtype: float32, rank: 3}, weight: {dtype: float32}}
    function: skip_rms_norm
  # With no sum before it there is no kernel to call, but Mul is twice as fast as Pow.
  - match: "rsqrt(mean(pow(x, 2), [-1], True) + eps)"
    when: {x: {dtype: float32}}
    formula: "rsqrt(mean(x * x, [-1], True) + eps)"
  # GELU written out, as in GPT-2. The runtime fuses the Gelu node and LayerNormalization by itself.
  - match: "0.5 * x * (1.0 + tanh(0.7978845608028654 * (x + 0.044715 * pow(x, 3.0))))"
    when: {x: {dtype: float32, rank: {min: 1}}}
    function: fast_gelu
