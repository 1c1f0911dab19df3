signatures:
  - "opweave::sum_before(SymInt[] sizes, int position) -> SymInt"
ops:
  - op: [aten::split.Tensor, aten::unsafe_split.Tensor]
    function: split
    complex: parts
    aliases: self
    inverse: "opweave::narrow_scatter(self, result, dim, position * split_size)"
    piece: "slice(self, dim, position * split_size, (position + 1) * split_size)"
  - {op: aten::split_copy.Tensor, function: split, complex: parts}
  - op: [aten::chunk, aten::unsafe_chunk]
    function: chunk
    complex: parts
    aliases: self
    inverse: "opweave::narrow_scatter(self, result, dim, position * -(-self.shape[dim] // chunks))"
    piece: "slice(self, dim, position * -(-self.shape[dim] // chunks), (position + 1) * -(-self.shape[dim] // chunks))"
  - op: [aten::split_with_sizes, aten::unsafe_split_with_sizes]
    function: split_with_sizes
    complex: parts
    aliases: self
    inverse: "opweave::narrow_scatter(self, result, dim, opweave::sum_before(split_sizes, position))"
    piece: "narrow(self, dim, opweave::sum_before(split_sizes, position), split_sizes[position])"
  - op: aten::split.sizes
    function: split_with_sizes
    complex: parts
    inverse: "opweave::narrow_scatter(self, result, dim, opweave::sum_before(split_size, position))"
    piece: "narrow(self, dim, opweave::sum_before(split_size, position), split_size[position])"
  - {op: aten::split_with_sizes_copy, function: split_with_sizes, complex: parts}
  - {op: opweave::sum_before, function: sum_before}

  - op: aten::tensor_split.sections
    function: tensor_split
    complex: parts
    inverse: "opweave::narrow_scatter(self, result, dim, position * (self.shape[dim] // sections) + operator::sym_min(position, self.shape[dim] % sections))"
    piece: "narrow(self, dim, position * (self.shape[dim] // sections) + operator::sym_min(position, self.shape[dim] % sections), (self.shape[dim] + sections - 1 - position) // sections)"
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
    piece: "select(self, dim, position)"
  - {op: aten::unbind_copy.int, function: unbind, complex: parts}
