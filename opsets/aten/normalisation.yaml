ops:
  # In training these update the running statistics, which their signatures do not say.
  - op: aten::batch_norm
    when: {training: true}
    function: batch_norm
    writes: [running_mean, running_var]
  - op: aten::native_batch_norm
    when: {training: true}
    function: native_batch_norm
    writes: [running_mean, running_var]
  - op: aten::_batch_norm_impl_index
    when: {training: true}
    function: batch_norm_with_reserve
    writes: [running_mean, running_var]
  - op: aten::instance_norm
    when: {use_input_stats: true}
    function: instance_norm
    writes: [running_mean, running_var]
  - {op: aten::batch_norm, when: {training: false}, function: batch_norm}
  - {op: aten::native_batch_norm, when: {training: false}, function: native_batch_norm}
  - {op: aten::_batch_norm_impl_index, when: {training: false}, function: batch_norm_with_reserve}
  - {op: aten::instance_norm, when: {use_input_stats: false}, function: instance_norm}

  - op: [aten::_native_batch_norm_legit.no_stats, aten::_native_batch_norm_legit_no_training]
    function: native_batch_norm
  - op: [aten::_native_batch_norm_legit, aten::_native_batch_norm_legit_functional]
    function: batch_norm_legit
  - op:
      - aten::_batch_norm_no_update
      - aten::_batch_norm_with_update
      - aten::_batch_norm_with_update_functional
    function: batch_norm_with_reserve

  - {op: aten::group_norm, function: group_norm}
  - {op: aten::native_group_norm, function: native_group_norm}
  - {op: aten::layer_norm, function: layer_norm}
  - {op: aten::native_layer_norm, function: native_layer_norm}
  - {op: aten::rms_norm, function: rms_norm}
  - {op: aten::_fused_rms_norm, function: fused_rms_norm}
