ops:
  - {op: [aten::repeat, aten::tile], function: repeat, complex: parts}
  - {op: aten::repeat_interleave.Tensor, function: repeat_interleave_indices}
  - op: [aten::repeat_interleave.self_int, aten::repeat_interleave.self_Tensor]
    function: repeat_interleave
    complex: parts

  - {op: aten::flip, function: flip, complex: parts}
  - {op: aten::flipud, formula: "flip(self, [0])", complex: true}
  - {op: aten::fliplr, formula: "flip(self, [1])", complex: true}
  - {op: aten::roll, function: roll, complex: parts}
  - {op: aten::rot90, function: rot90, complex: true}

  - {op: aten::pixel_shuffle, function: pixel_shuffle, complex: parts}
  - {op: aten::pixel_unshuffle, function: pixel_unshuffle, complex: parts}
  - {op: [aten::channel_shuffle, aten::native_channel_shuffle], function: channel_shuffle, complex: parts}

  - {op: [aten::tril, aten::triu], function: triangle, complex: parts}
  - {op: aten::diag_embed, function: diag_embed, complex: true}
  - {op: aten::diag, when: {self: {rank: 1}}, formula: "diag_embed(self, diagonal)", complex: true}
  - {op: aten::diag, when: {self: {rank: 2}}, formula: "diagonal_copy(self, diagonal)", complex: true}
  - {op: aten::diagflat, formula: "diag_embed(flatten(self), offset)", complex: true}
  - {op: aten::trace, formula: "sum(diagonal(self))", complex: true}

  - {op: aten::combinations, function: combinations, complex: parts}
