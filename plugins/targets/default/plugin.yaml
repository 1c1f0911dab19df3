format: 1
name: default
version: 0.1.0
description: Standard ONNX, avoiding the kernels that ONNX Runtime's CPU provider lacks or gets wrong
priority: 0
include: [missing_kernels.yaml, faulty_kernels.yaml, faulty_rewrites.yaml, other_runtimes.yaml]
target:
  avoid:
    # Opset 28 took the integers from these.
    - {op: [ReduceLogSum, ReduceLogSumExp], since: 28, when: {input0: {dtype: integer}}}
