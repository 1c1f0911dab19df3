# The kinds of op that need C++: lists, several results, sizes that depend on data, and writes.
format: 1
name: points
version: 1.0.0
description: Translates the points ops to standard ONNX
library: points_ops

signatures:
  - "points::bounds(Tensor[] clouds, Tensor? margin=None) -> (Tensor, Tensor)"
  - "points::columns(Tensor cloud) -> Tensor[]"
  - "points::within(Tensor cloud, float radius) -> Tensor"
  - "points::recenter(Tensor(a0!) cloud) -> Tensor"

ops:
  - {op: points::bounds, function: bounds}
  - {op: points::columns, function: columns}
  - {op: points::within, function: within}
  - {op: points::recenter, function: recenter}
