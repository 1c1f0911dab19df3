format: 1
name: aten
version: 0.1.0
description: PyTorch's own operators, and Python's arithmetic on sizes
library: aten_ops
priority: 0
signatures:
  # What a plugin with an attention kernel translates; see docs/layers.md.
  - "opweave::fused_attention(Tensor query, Tensor key, Tensor value, Tensor? bias, bool is_causal, float scale) -> Tensor"
include: [aten/*.yaml]
