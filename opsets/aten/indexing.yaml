ops:
  - {op: [aten::index.Tensor, aten::_unsafe_index.Tensor], function: index, complex: parts}
  - op: [aten::index_put, aten::_unsafe_index_put, aten::_index_put_impl]
    function: index_put
    complex: parts
  - {op: aten::_unsafe_masked_index, function: unsafe_masked_index, complex: true}
  - op: aten::_unsafe_masked_index_put_accumulate
    function: unsafe_masked_index_put_accumulate
    complex: true
