ops:
  - op: [aten::searchsorted.Tensor, aten::searchsorted.Scalar, aten::bucketize.Tensor,
         aten::bucketize.Scalar]
    function: searchsorted
  - op: [aten::isin.Tensor_Tensor, aten::isin.Tensor_Scalar, aten::isin.Scalar_Tensor]
    function: isin
