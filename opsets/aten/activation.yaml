ops:
  - {op: aten::relu, node: Relu}
  - {op: aten::hardswish, node: HardSwish}
  - {op: aten::silu, formula: "self * sigmoid(self)", compute: float32}
  - {op: aten::softplus, function: softplus, compute: float32}
