signatures:
  - "opweave::unpermute(Tensor self, int[] dims) -> Tensor"
ops:
  - op: [aten::alias, aten::detach, aten::lift, aten::data]
    formula: self
    complex: true
    aliases: self
    inverse: result
  - {op: [aten::alias_copy, aten::detach_copy, aten::lift_fresh_copy], formula: self, complex: true}
  # A tensor literal is made anew on each call, so no write may reach the stored one.
  - {op: aten::lift_fresh, formula: self, complex: true, aliases: none}

  # Reshaping
  - op: [aten::view, aten::_unsafe_view]
    function: reshape
    complex: parts
    aliases: self
    inverse: &reshaped "reshape(result, self.shape)"
  - {op: aten::reshape, function: reshape, complex: parts, aliases_if: viewable, inverse: *reshaped}
  - {op: aten::_reshape_alias, function: reshape, complex: parts, inverse: *reshaped}
  - op: [aten::view_copy, aten::_reshape_copy, aten::_reshape_alias_copy]
    function: reshape
    complex: parts
  - {op: aten::view_as, formula: "reshape(self, other.shape)", complex: true, inverse: *reshaped}
  - op: aten::reshape_as
    formula: "reshape(self, other.shape)"
    complex: true
    aliases_if: viewable
    inverse: *reshaped
  - op: aten::_reshape_from_tensor
    function: reshape_from_tensor
    complex: parts
    aliases: self
    aliases_if: viewable
    inverse: *reshaped
  - op: aten::flatten.using_ints
    function: flatten
    complex: parts
    aliases_if: viewable
    inverse: *reshaped
  - {op: aten::ravel, formula: "flatten(self)", complex: true, aliases_if: contiguous, inverse: *reshaped}
  - {op: aten::unflatten.int, function: unflatten, complex: parts, inverse: *reshaped}
  - op: [aten::squeeze, aten::squeeze.dim, aten::squeeze.dims]
    function: squeeze
    complex: parts
    inverse: *reshaped
  - op: [aten::squeeze_copy, aten::squeeze_copy.dim, aten::squeeze_copy.dims]
    function: squeeze
    complex: parts
  - {op: aten::unsqueeze, function: unsqueeze, complex: parts, inverse: *reshaped}
  - {op: aten::unsqueeze_copy, function: unsqueeze, complex: parts}
  - op: [aten::atleast_1d, aten::atleast_2d, aten::atleast_3d]
    function: atleast_nd
    complex: true
    aliases: self
    inverse: *reshaped
  - op: [aten::atleast_1d.Sequence, aten::atleast_2d.Sequence, aten::atleast_3d.Sequence]
    function: atleast_nd
    complex: true
    aliases: tensors

  # Reordering axes
  - {op: aten::permute, function: permute, complex: parts, inverse: "opweave::unpermute(result, dims)"}
  - {op: aten::permute_copy, function: permute, complex: parts}
  - {op: opweave::unpermute, function: unpermute, complex: parts}
  - op: [aten::transpose.int, aten::swapdims]
    function: transpose
    complex: parts
    inverse: "transpose(result, dim0, dim1)"
  - {op: aten::transpose_copy.int, function: transpose, complex: parts}
  - op: aten::swapaxes
    formula: "transpose(self, axis0, axis1)"
    complex: true
    inverse: "transpose(result, axis0, axis1)"
  - {op: [aten::t, aten::numpy_T], function: reverse_axes, complex: parts, inverse: "numpy_T(result)"}
  - {op: aten::t_copy, function: reverse_axes, complex: parts}
  - {op: aten::mT, formula: "transpose(self, -2, -1)", complex: true, inverse: "mT(result)"}
  - op: [aten::mH, aten::adjoint, aten::matrix_H]
    formula: "conj(mT(self))"
    complex: true
    inverse: "mH(result)"
  - op: [aten::movedim.int, aten::movedim.intlist, aten::moveaxis.int, aten::moveaxis.intlist]
    function: movedim
    complex: parts
    inverse: "movedim(result, destination, source)"

  # Broadcasting. Elements repeat in these views, so they have no inverse.
  - {op: [aten::expand, aten::expand_copy, aten::broadcast_to], function: expand, complex: parts}
  - {op: aten::expand_as, formula: "expand(self, other.shape)", complex: true}
  - {op: aten::broadcast_tensors, function: broadcast_tensors, complex: true, aliases: tensors}
  - {op: [aten::meshgrid, aten::meshgrid.indexing], function: meshgrid, complex: true, aliases: tensors}
  - {op: aten::sum_to_size, when: {size: []}, function: sum_to_size, complex: true, aliases: none}
  - op: aten::sum_to_size
    function: sum_to_size
    complex: true
    aliases: self
    aliases_if: sums_nothing
    inverse: result
