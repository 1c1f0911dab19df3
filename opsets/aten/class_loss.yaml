signatures:
  - "torch_nn::_linear_cross_entropy_batch_chunked(Tensor input, Tensor linear_weight, Tensor target, Tensor? linear_bias, Tensor? weight, str reduction, SymInt ignore_index, float label_smoothing, SymInt batch_chunk_size, str acc_policy, ScalarType acc_dtype, bool allow_retain_graph, bool compute_input_grad, bool compute_linear_weight_grad, bool compute_linear_bias_grad) -> (Tensor, Tensor, Tensor, Tensor)"
  - "torch_nn::_linear_cross_entropy_batch_chunked_no_reduction(Tensor input, Tensor linear_weight, Tensor target, Tensor? linear_bias, Tensor? weight, SymInt ignore_index, SymInt batch_chunk_size, str acc_policy, ScalarType acc_dtype) -> Tensor"
ops:
  - op: [aten::nll_loss, aten::nll_loss_nd, aten::nll_loss2d, aten::nll_loss_forward,
         aten::nll_loss2d_forward]
    function: nll_loss
    compute: float32
  - {op: aten::cross_entropy_loss, function: cross_entropy, compute: float32}
  - {op: aten::multi_margin_loss, function: multi_margin_loss, compute: float32}
  - op: [aten::multilabel_margin_loss, aten::multilabel_margin_loss_forward]
    function: multilabel_margin_loss
    compute: float32
  - op: [aten::ctc_loss.IntList, aten::ctc_loss.Tensor, aten::_ctc_loss, aten::_ctc_loss.Tensor]
    function: ctc_loss
  - op: [torch_nn::_linear_cross_entropy_batch_chunked,
         torch_nn::_linear_cross_entropy_batch_chunked_no_reduction]
    function: linear_cross_entropy
    compute: float32
