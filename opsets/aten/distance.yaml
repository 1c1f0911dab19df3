ops:
  - {op: aten::dist, formula: "linalg_vector_norm(self - other, p)", complex: true}
  - op: aten::pairwise_distance
    formula: "linalg_vector_norm(x1 - x2 + eps, p, [-1], keepdim)"
    complex: true
  - {op: [aten::cdist, aten::_cdist_forward], function: cdist, compute: float32}
  - {op: aten::_euclidean_dist, function: euclidean_dist, compute: float32}
  - {op: [aten::pdist, aten::_pdist_forward], function: pdist, compute: float32}
  - {op: aten::cosine_similarity, function: cosine_similarity, promote: float, compute: float32}
  - {op: aten::cov, function: cov, complex: true}
  - {op: aten::corrcoef, function: corrcoef, complex: true}
