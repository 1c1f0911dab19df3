# Nodes that ONNX Runtime gets right, but another runtime does not, and that have a cheap equivalent.
target:
  avoid:
    # Amid elementwise nodes, OpenVINO's kernels overwrite their input.
    - {op: IsInf}
    - {op: IsNaN, since: 11}
