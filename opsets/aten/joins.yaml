ops:
  - {op: [aten::cat, aten::concat, aten::concatenate], function: cat, complex: true}
  - {op: [aten::stack, aten::_stack], function: stack, complex: true}
  - {op: aten::hstack, function: hstack, complex: true}
  - {op: [aten::vstack, aten::row_stack], formula: "cat(atleast_2d(tensors), 0)", complex: true}
  - {op: aten::dstack, formula: "cat(atleast_3d(tensors), 2)", complex: true}
  - {op: aten::column_stack, function: column_stack, complex: true}
  - {op: aten::_chunk_cat, function: chunk_cat, complex: true}
  - {op: aten::block_diag, function: block_diag, complex: true}
  - op: aten::cartesian_prod
    when: {tensors: {length: 1}}
    function: cartesian_prod
    complex: true
    aliases: tensors
  - {op: aten::cartesian_prod, function: cartesian_prod, complex: true}
