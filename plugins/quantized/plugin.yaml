format: 1
name: quantized
version: 0.1.0
description: Quantised and fake-quantised models, as QuantizeLinear and DequantizeLinear
library: quantized_ops
priority: 1
include: [signatures.yaml]
ops:
  - op:
      - quantized_decomposed::quantize_per_tensor
      - quantized_decomposed::quantize_per_tensor.tensor
      - quantized_decomposed::quantize_per_tensor.tensor2
      - quantized_decomposed::quantize_per_channel
      - quantized_decomposed::quantize_per_channel_group
      - quantized_decomposed::quantize_per_token
    function: quantize
  - op:
      - quantized_decomposed::dequantize_per_tensor
      - quantized_decomposed::dequantize_per_tensor.tensor
      - quantized_decomposed::dequantize_per_tensor.tensor2
      - quantized_decomposed::dequantize_per_channel
      - quantized_decomposed::dequantize_per_channel_group
      - quantized_decomposed::dequantize_per_token
    function: dequantize
  - op:
      - aten::fake_quantize_per_tensor_affine
      - aten::fake_quantize_per_tensor_affine.tensor_qparams
      - aten::fake_quantize_per_channel_affine
      - quantized_decomposed::fake_quant_per_channel
    function: fake_quantize
  - op:
      - aten::fake_quantize_per_tensor_affine_cachemask
      - aten::fake_quantize_per_channel_affine_cachemask
      - aten::_fake_quantize_per_tensor_affine_cachemask_tensor_qparams
    function: fake_quantize_with_mask
  # A learnt zero point is a float, which is rounded and kept in range.
  - op: aten::_fake_quantize_learnable_per_tensor_affine
    formula: >-
      fake_quantize_per_tensor_affine.tensor_qparams(
        self, scale, _to_copy(clamp(round(zero_point), quant_min, quant_max), dtype=int32),
        quant_min, quant_max)
  - op: aten::_fake_quantize_learnable_per_channel_affine
    formula: >-
      fake_quantize_per_channel_affine(
        self, scale, _to_copy(clamp(round(zero_point), quant_min, quant_max), dtype=int32),
        axis, quant_min, quant_max)
  - op:
      - aten::fused_moving_avg_obs_fake_quant
      - aten::_fused_moving_avg_obs_fq_helper
      - aten::_fused_moving_avg_obs_fq_helper_functional
    function: observed_fake_quantize

  - {op: quantized_decomposed::choose_qparams.tensor, function: choose_affine}
  - {op: quantized_decomposed::choose_qparams_symmetric.tensor, function: choose_symmetric}
  - {op: quantized_decomposed::choose_qparams_per_token, function: choose_symmetric_per_token}
  - op:
      - quantized_decomposed::choose_qparams_per_token_asymmetric
      - quantized_decomposed::_choose_qparams_per_token_asymmetric_impl
    function: choose_affine_per_token
  - op: quantized_decomposed::convert_element_type.no_fuse
    formula: "_to_copy(input, dtype=dtype)"
patterns:
  # Dequantised values are finite, so the pool needs no guard, which would keep runtimes from
  # pooling the integers.
  - match: >-
      max_pool2d(quantized_decomposed::dequantize_per_tensor(levels, scale, zero, low, high, type),
                 kernel, stride, padding, [1, 1], ceil_mode)
    when: {levels: {rank: 4, dtype: integer}, stride: {length: 2}}
    formula: >-
      onnx::MaxPool(quantized_decomposed::dequantize_per_tensor(levels, scale, zero, low, high, type),
                    kernel_shape=kernel, strides=stride, ceil_mode=ceil_mode,
                    pads=[padding[0], padding[1], padding[0], padding[1]])
