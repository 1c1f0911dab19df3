# Nodes that ONNX Runtime's optimiser, which is on by default, rewrites wrongly.
target:
  workarounds: [empty_results, false_fusions]
  avoid:
    # Merging it into a Clip fails in these dtypes.
    - {op: Relu, when: {X: {dtype: [float64, integer]}}}
    # A Transpose that is moved through it loses the sizes.
    - {op: Resize, when: {axes: {not: null}}}
    # A Transpose that is merged into it is ignored.
    - {op: MatMul, when: {A: {dtype: floating, rank: {min: 2}}, B: {rank: 1}}}
    # The constant is read as a float32, so the node seems to do nothing, and is removed.
    - op: [Add, Sub]
      when: {A: &float64 {dtype: float64}, B: &near_zero {min: -1.0e-44, max: 1.0e-44, not: 0}}
    - {op: Add, when: {B: *float64, A: *near_zero}}
    - op: [Mul, Div]
      when: {A: *float64, B: &near_one {min: 0.9999999, max: 1.0000001, not: 1}}
    - {op: Mul, when: {B: *float64, A: *near_one}}
