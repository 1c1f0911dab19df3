format: 1
name: onnx_compat
version: 0.1.0
description: Rewrites ONNX nodes for older opsets, other dtypes and narrower targets
library: onnx_compat_ops
priority: 0
# In the order in which rows are tried.
include: [onnx/opset_*.yaml, onnx/dtypes.yaml, onnx/rewrites.yaml]
