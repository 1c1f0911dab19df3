# Weights of 4 and 8 bits, as the int4 and int8 passes leave them.
patterns:
  - match: "onnx::MatMul(x, onnx::DequantizeLinear(levels, scale, zero, axis=axis, block_size=block))"
    when: &stored {levels: {dtype: [int4, int8], rank: 2}}
    function: product_of_few_bits
  - match: "onnx::Gemm(x, onnx::DequantizeLinear(levels, scale, zero, axis=axis, block_size=block), bias)"
    when: *stored
    function: product_of_few_bits
  # A table that a product shares is read from the product's tensor, so that it is stored once.
  - match: >-
      onnx::DequantizeLinear(onnx::Gather(onnx::Cast(levels, to=3), indices), scale, zero,
                             axis=axis, block_size=block)
    when: *stored
    function: rows_of_few_bits
  - match: "onnx::DequantizeLinear(onnx::Gather(levels, indices), scale, zero, axis=axis, block_size=block)"
    when: *stored
    function: rows_of_few_bits
