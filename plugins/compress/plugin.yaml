format: 1
name: compress
version: 0.1.0
description: Passes that trade precision for size
library: compress_ops
priority: 0

passes:
  - name: float16
    description: Stores weights and multiplies in half precision
    lossy: true
    options: {integers: true}
    ops: [{op: "*", function: halve}]
  - name: int8
    description: Stores weights in 8 bits, with a scale for each channel or block
    lossy: true
    options: {block: {default: 0, min: 0}}
    ops:
      - op: &layers [onnx::Conv, onnx::ConvTranspose, onnx::Gather, onnx::Gemm, onnx::GRU,
                     onnx::LSTM, onnx::MatMul, onnx::RNN]
        function: store_in_8_bits
  - name: int4
    description: Stores weights in 4 bits, with a scale for each block
    lossy: true
    options: {block: {default: 32, min: 2}, symmetric: false}
    ops: [{op: *layers, since: 21, function: store_in_4_bits}]
