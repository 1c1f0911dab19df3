format: 1
name: onnxruntime
version: 0.1.0
description: The fused kernels of ONNX Runtime's CPU provider, where they are faster
library: onnxruntime_ops
priority: 10
domains: {com.microsoft: 1}
target:
  extends: default
ops:
  - op: aten::scaled_dot_product_attention
    when: {query: {dtype: float32, rank: 4}, attn_mask: null, is_causal: true, dropout_p: 0}
    function: causal_attention
  # From opset 23, ONNX's own Attention is as fast.
  - op: aten::scaled_dot_product_attention
    until: 22
    when: {query: {dtype: float32, rank: 4}, dropout_p: 0}
    function: multi_head_attention
patterns:
  # The kernel has one angle for both halves of a head, so the match reaches back to where the
  # angles are doubled.
  - match: >-
      x * unsqueeze(cos(cat([angles, angles], -1)) * gain, 1)
      + cat([-slice(x, axis, half, end), slice(x, axis, 0, half)], -1)
      * unsqueeze(sin(cat([angles, angles], -1)) * gain, 1)
    when: {x: {dtype: float32, rank: 4}, angles: {dtype: float32, rank: 3}, axis: {in: [3, -1]}}
    function: rotary_embedding
