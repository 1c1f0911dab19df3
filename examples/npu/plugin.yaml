# An invented NPU: 15 ops, half precision, four axes, and a convolution with its Relu built in.
format: 1
name: npu
version: 1.0.0
description: Lowers to the example NPU
library: npu_ops
domains: {org.example.npu: 1}

target:
  opset: 17
  allow: [Add, AveragePool, Cast, Clip, Concat, Conv, Erf, LayerNormalization, MatMul, MaxPool, Mul,
          Reshape, Slice, Softmax, Transpose]
  limits:
    Conv: {kernel_shape: {max: 7}, W: {constant: true, size: {0: {max: 4096}}}}
    Softmax: {axis: -1}
  deny_dtypes: [float32, float64]
  max_rank: 4
  static_shapes: true
  assume_finite: true
  extends: default
  passes: [float16, npu_fuse]

ops:
  - {op: onnx::Relu, formula: "onnx::Clip(X, 0)"}
  - {op: onnx::Div, when: {B: {constant: true}}, formula: "onnx::Mul(A, onnx::Reciprocal(B))"}

passes:
  - name: npu_fuse
    description: Fuses Conv with Relu, and repacks its weight for the NPU's lanes
    patterns:
      - match: "onnx::Relu(onnx::Conv(x, weight, bias, pads=pads, strides=strides))"
        when:
          weight: {rank: 4, size: {0: {multiple_of: 8}, 2: {max: 7}, 3: {max: 7}}}
          bias: {not: null}
        function: conv_relu
