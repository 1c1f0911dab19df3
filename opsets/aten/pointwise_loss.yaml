ops:
  - {op: aten::l1_loss, function: l1_loss, compute: float32, complex: true}
  - {op: aten::mse_loss, function: mse_loss, compute: float32}
  - {op: aten::smooth_l1_loss, function: smooth_l1_loss, compute: float32}
  - {op: aten::huber_loss, function: huber_loss, compute: float32}
  - {op: aten::binary_cross_entropy, function: binary_cross_entropy, compute: float32}
  - op: aten::binary_cross_entropy_with_logits
    function: binary_cross_entropy_with_logits
    compute: float32
  - {op: aten::kl_div, function: kl_div, compute: float32}
  - {op: aten::poisson_nll_loss, function: poisson_nll_loss, compute: float32}
  - {op: aten::soft_margin_loss, function: soft_margin_loss}
  - {op: aten::hinge_embedding_loss, function: hinge_embedding_loss, compute: float32}
  - {op: aten::margin_ranking_loss, function: margin_ranking_loss, compute: float32}
  - {op: aten::cosine_embedding_loss, function: cosine_embedding_loss, compute: float32}
  - {op: aten::triplet_margin_loss, function: triplet_margin_loss, compute: float32}
