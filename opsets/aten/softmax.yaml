ops:
  - {op: [aten::softmax.int, aten::_softmax, aten::special_softmax], function: softmax}
  - op: [aten::log_softmax.int, aten::_log_softmax, aten::special_log_softmax]
    function: log_softmax
  - {op: aten::_safe_softmax, function: safe_softmax}
  - {op: aten::_masked_softmax, function: masked_softmax}
  - op: aten::_softmax_backward_data
    formula: "output * (grad_output - sum(grad_output * output, [dim], True))"
    compute: float32
  - op: aten::_log_softmax_backward_data
    formula: "grad_output - exp(output) * sum(grad_output, [dim], True)"
    compute: float32
