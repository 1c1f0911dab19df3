format: 1
name: default
version: 0.1.0
description: Standard ONNX, avoiding the kernels that ONNX Runtime's CPU provider lacks or gets wrong
priority: 0
include: [missing_kernels.yaml, faulty_kernels.yaml, faulty_rewrites.yaml, other_runtimes.yaml]
