ops:
  - op: aten::scaled_dot_product_attention
    when: {dropout_p: 0, is_causal: false, query: {rank: 4}, key: {rank: 4}, value: {rank: 4}}
    function: attention_of_groups
  - op: aten::scaled_dot_product_attention
    when: {dropout_p: 0, query: {dtype: [float32, float16, bfloat16]}}
    function: attention_by_fused_kernel
  - {op: opweave::fused_attention, since: 23, function: attention_node}
  - {op: aten::scaled_dot_product_attention, function: attention, compute: float32}
  - op: aten::_scaled_dot_product_attention_math
    function: attention_with_weights
    compute: float32
  - op:
      - aten::_scaled_dot_product_cudnn_attention
      - aten::_scaled_dot_product_efficient_attention
      - aten::_scaled_dot_product_flash_attention
      - aten::_scaled_dot_product_flash_attention_for_cpu
      - aten::_scaled_dot_product_fused_attention_overrideable
    function: attention_kernel
  - {op: aten::_native_multi_head_attention, function: multi_head_attention}
  - {op: aten::_transformer_encoder_layer_fwd, function: transformer_encoder_layer}
