format: 1
name: control_flow
version: 0.1.0
description: torch.cond, while_loop, scan and map, as ONNX's If and Loop
library: control_flow_ops
priority: 0
ops:
  - {op: higher_order::cond, function: cond, complex: true}
  - {op: higher_order::while_loop, function: while_loop, complex: true}
  - {op: higher_order::scan, function: scan, complex: true}
  - {op: higher_order::map_impl, function: map, complex: true}
