signatures:
  - "opweave::replace_piece(Tensor[] pieces, int position, Tensor piece, int dim) -> Tensor"
ops:
  - op: [aten::split.Tensor, aten::unsafe_split.Tensor]
    function: split
    complex: parts
    aliases: self
    inverse: "opweave::narrow_scatter(self, result, dim, position * split_size)"
  - {op: aten::split_copy.Tensor, function: split, complex: parts}
  - op: [aten::chunk, aten::unsafe_chunk]
    function: chunk
    complex: parts
    aliases: self
    inverse: "opweave::narrow_scatter(self, result, dim, position * -(-self.shape[dim] // chunks))"
  - op: [aten::split_with_sizes, aten::unsafe_split_with_sizes]
    function: split_with_sizes
    complex: parts
    aliases: self
    inverse: "opweave::replace_piece(split_with_sizes(self, split_sizes, dim), position, result, dim)"
  - op: aten::split.sizes
    function: split_with_sizes
    complex: parts
    inverse: "opweave::replace_piece(split_with_sizes(self, split_size, dim), position, result, dim)"
  - {op: aten::split_with_sizes_copy, function: split_with_sizes, complex: parts}
  - {op: opweave::replace_piece, function: replace_piece, complex: parts}

  - op: aten::tensor_split.sections
    function: tensor_split
    complex: parts
    inverse: "opweave::replace_piece(tensor_split(self, sections, dim), position, result, dim)"
  - op: [aten::tensor_split.indices, aten::tensor_split.tensor_indices_or_sections]
    function: tensor_split
    complex: parts
  - {op: aten::vsplit.int, formula: "tensor_split(self, sections, 0)", complex: true}
  - {op: aten::vsplit.array, formula: "tensor_split(self, indices, 0)", complex: true}
  - {op: aten::hsplit.int, when: {self: {rank: 1}}, formula: "tensor_split(self, sections, 0)", complex: true}
  - {op: aten::hsplit.int, formula: "tensor_split(self, sections, 1)", complex: true}
  - {op: aten::hsplit.array, when: {self: {rank: 1}}, formula: "tensor_split(self, indices, 0)", complex: true}
  - {op: aten::hsplit.array, formula: "tensor_split(self, indices, 1)", complex: true}
  - {op: aten::dsplit.int, formula: "tensor_split(self, sections, 2)", complex: true}
  - {op: aten::dsplit.array, formula: "tensor_split(self, indices, 2)", complex: true}

  - op: aten::unbind.int
    function: unbind
    complex: parts
    inverse: "select_scatter(self, result, dim, position)"
  - {op: aten::unbind_copy.int, function: unbind, complex: parts}
