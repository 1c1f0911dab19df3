# What the core asks for to follow a write through any view.
signatures:
  - "opweave::element_numbers(Tensor self) -> Tensor"
  - "opweave::put_elements(Tensor self, Tensor numbers, Tensor src) -> Tensor"
  - "opweave::storage(Tensor(a) self, int[] order) -> Tensor(a)"
ops:
  - op: opweave::element_numbers
    formula: "reshape(arange(numel(self)), self.shape)"
    complex: true
  - op: opweave::put_elements
    formula: "reshape(scatter.src(flatten(self), 0, flatten(numbers), flatten(src)), self.shape)"
    complex: true
  # All elements in the order of memory, given the axes from the largest stride down.
  - op: opweave::storage
    formula: "flatten(permute(self, order))"
    complex: true
    inverse: "opweave::unpermute(reshape(result, permute(self, order).shape), order)"
