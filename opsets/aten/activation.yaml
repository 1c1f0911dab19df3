ops:
  - {op: aten::relu, node: Relu}
  - {op: aten::relu6, formula: "hardtanh(self, 0, 6)"}
  - {op: aten::hardtanh, function: hardtanh}
  - {op: [aten::sigmoid, aten::special_expit], node: Sigmoid, promote: float}
  - {op: aten::silu, formula: "self * sigmoid(self)"}
  - {op: aten::gelu, node: Gelu, attributes: {approximate: $approximate}}
  - {op: aten::mish, node: Mish}
  - {op: aten::softplus, function: softplus, compute: float32}
  # Softplus may overflow on a positive input.
  - {op: aten::log_sigmoid, formula: "onnx::Min(self, 0) - onnx::Softplus(-abs(self))"}
  - {op: aten::log_sigmoid_forward, formula: "(log_sigmoid(self), exp(-abs(self)))"}
  - {op: aten::threshold, function: threshold}
  - {op: aten::hardshrink, formula: "where(abs(self) <= lambd, 0, self)"}
  - {op: aten::softshrink, formula: "self - clamp(self, -lambd, lambd)"}
  - {op: aten::prelu, function: prelu}
  - {op: aten::_prelu_kernel, node: PRelu}
  - {op: aten::glu, function: glu}
  - {op: [aten::rrelu, aten::rrelu_with_noise, aten::rrelu_with_noise_functional], function: rrelu}

  # The attributes of these nodes are float32, so float64 takes the formula after each.
  - op: aten::leaky_relu
    when: {self: &narrow {dtype: [float32, float16, bfloat16]}, negative_slope: {constant: true}}
    node: LeakyRelu
    attributes: {alpha: $negative_slope}
  - {op: aten::leaky_relu, formula: "where(self > 0, self, self * negative_slope)"}
  - op: aten::elu
    when: {self: *narrow, scale: 1, input_scale: 1}
    node: Elu
    attributes: {alpha: $alpha}
  - op: aten::elu
    when: {self: *narrow, input_scale: 1}
    node: Selu
    attributes: {alpha: $alpha, gamma: $scale}
  - op: aten::elu
    formula: "where(self > 0, self, expm1(self * input_scale) * alpha) * scale"
    compute: float32
  - {op: aten::selu, formula: "elu(self, 1.6732632423543772, 1.0507009873554805)"}
  - {op: aten::celu, when: {self: *narrow}, node: Celu, attributes: {alpha: $alpha}}
  - {op: aten::celu, formula: "elu(self, alpha, 1, 1 / alpha)"}
  - {op: aten::hardsigmoid, when: {self: *narrow}, node: HardSigmoid, attributes: {alpha: 0.16666666666666666}}
  - {op: aten::hardsigmoid, formula: "relu6(self + 3) / 6"}
  - {op: aten::hardswish, when: {self: *narrow}, node: HardSwish}
  - {op: aten::hardswish, formula: "self * hardsigmoid(self)"}
