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
