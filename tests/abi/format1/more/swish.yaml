signatures:
  - "acme::swish(Tensor x, float beta=1.5) -> Tensor"
ops:
  - {op: acme::swish, node: com.acme::Swish, inputs: [x], attributes: {beta: $beta}}
