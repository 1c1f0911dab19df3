ops:
  - op: prim::If
    formula: "onnx::If(condition, then_branch=then_branch, else_branch=else_branch)"
  - {op: prim::Loop, formula: "onnx::Loop(limit, condition, initial, body=body)"}

  - {op: prim::sequence, function: sequence}
  - {op: prim::list_length, function: list_length}
  - {op: prim::list_item, function: list_item}
  - {op: prim::list_insert, function: list_insert}
  - {op: prim::list_erase, function: list_erase}
  - {op: prim::list_extend, function: list_extend}
  - {op: prim::list_output, formula: "onnx::SplitToSequence(numbers, keepdims=0)"}
  - {op: onnx::Identity, until: 13, function: copy_sequence}
  - {op: [aten::cat, aten::concat, aten::concatenate, aten::stack], function: join_sequence}
  - op: [aten::unbind.int, aten::split.Tensor, aten::chunk]
    function: split_to_sequence

  - {op: prim::Bool, function: to_bool}
  - {op: [prim::Float, prim::FloatImplicit], function: to_float}
  - {op: [prim::Int, prim::IntImplicit], function: to_int}
  - {op: prim::NumToTensor, function: number_to_tensor}
  - {op: prim::ScalarImplicit, formula: "item(a)"}
  - {op: prim::__derive_index, formula: "start + index * step"}
  - {op: prim::__range_length, formula: "operator::sym_max(-((start - stop) // step), 0)"}
  - {op: prim::__interpolate, function: interpolate}
  - {op: prim::abs, formula: "abs(a)", complex: true}
  - {op: [prim::as_tensor, prim::tensor], function: tensor_from_data}
  - {op: prim::exp, formula: "item(exp(prim::NumToTensor(a * 1.0)))"}
  - {op: prim::log, when: {base: null}, formula: "item(log(prim::NumToTensor(a * 1.0)))"}
  - {op: prim::log, when: {base: {not: null}}, formula: "prim::log(a) / prim::log(base)"}
  - {op: prim::round, formula: "operator::sym_float(operator::round(a))"}
  - {op: prim::size, formula: "a.shape", complex: true}
  - {op: prim::squeeze_to_any_rank, function: squeeze_to_any_rank, complex: parts}
  # The axes that a trace saw removed, whether or not their sizes are known to be 1.
  - op: prim::squeeze
    formula: "onnx::Squeeze(self, axes)"
    complex: parts
    inverse: "reshape(result, self.shape)"
  - {op: prim::tolist, function: tolist}
