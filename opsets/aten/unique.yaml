ops:
  - op: [aten::_unique, aten::_unique2, aten::unique_dim, aten::unique_consecutive,
         aten::unique_dim_consecutive]
    function: unique
