ops:
  # With nothing to drop, PyTorch returns the input itself.
  - op: [aten::dropout, aten::feature_dropout, aten::alpha_dropout, aten::feature_alpha_dropout]
    when: {train: false}
    formula: input
    aliases: input
    aliases_if: unchanged
    inverse: result
    complex: true
  - op: [aten::dropout, aten::feature_dropout, aten::alpha_dropout, aten::feature_alpha_dropout]
    when: {p: 0}
    formula: input
    aliases: input
    aliases_if: unchanged
    inverse: result
    complex: true
  - {op: [aten::dropout, aten::feature_dropout], function: dropout}
  - {op: [aten::alpha_dropout, aten::feature_alpha_dropout], function: alpha_dropout}
  - op: aten::native_dropout
    when: {train: false}
    formula: "(input, ones_like(input, dtype=bool))"
  - {op: aten::native_dropout, function: native_dropout}
  - {op: aten::native_dropout_backward, formula: "grad_output * mask * scale"}
