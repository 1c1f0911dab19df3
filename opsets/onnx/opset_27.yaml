# What changed in opset 27. Nodes are spelled as in opset 26, so these say what stays the same.
# New: CausalConvWithState, LinearAttention.
ops:
  - {op: onnx::Range, compatible: 27}
