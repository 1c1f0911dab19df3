# Nodes that ONNX Runtime's optimiser, which is on by default, rewrites wrongly.
target:
  workarounds: [empty_arithmetic, false_fusions]
  avoid:
    # Merging it into a Clip fails in these dtypes.
    - {op: Relu, when: {X: {dtype: [float64, integer]}}}
    # A Transpose that is moved through it loses the sizes.
    - {op: Resize, when: {axes: {not: null}}}
    # A Transpose that is merged into it is ignored.
    - {op: MatMul, when: {A: {dtype: floating, rank: {min: 2}}, B: {rank: 1}}}
