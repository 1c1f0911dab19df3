ops:
  - {op: [aten::max_pool1d, aten::max_pool2d, aten::max_pool3d], function: max_pool}
  - op: [aten::max_pool1d_with_indices, aten::max_pool2d_with_indices, aten::max_pool3d_with_indices]
    function: max_pool_with_indices
  - op: aten::max_pool2d_with_indices_backward
    formula: >-
      reshape(scatter_add(flatten(zeros_like(self), -2), -1, flatten(indices, -2),
                          flatten(grad_output, -2)), self.shape)
    compute: float32
  - {op: [aten::avg_pool1d, aten::avg_pool2d, aten::avg_pool3d], function: avg_pool}
  - op:
      - aten::adaptive_avg_pool1d
      - aten::adaptive_avg_pool2d
      - aten::adaptive_avg_pool3d
      - aten::_adaptive_avg_pool2d
      - aten::_adaptive_avg_pool3d
    function: adaptive_avg_pool
  - op: [aten::adaptive_max_pool1d, aten::adaptive_max_pool2d, aten::adaptive_max_pool3d]
    function: adaptive_max_pool
  - {op: [aten::fractional_max_pool2d, aten::fractional_max_pool3d], function: fractional_max_pool}
  - {op: [aten::max_unpool2d, aten::max_unpool3d], function: max_unpool}
