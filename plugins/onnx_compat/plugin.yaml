format: 1
name: onnx_compat
version: 0.1.0
description: Rewrites ONNX nodes for older opsets, other dtypes and narrower targets
library: onnx_compat_ops
priority: 0
# Rows are tried in the order of their files' names.
include: [onnx/high_rank.yaml, onnx/opset_*.yaml, onnx/rare_dtypes.yaml, onnx/rewrites.yaml]
