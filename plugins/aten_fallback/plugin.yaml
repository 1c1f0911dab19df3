format: 1
name: aten_fallback
version: 0.1.0
description: With --fallback aten, writes what nothing else translates as an ATen node
library: aten_fallback_ops
priority: 0
domains: {org.pytorch.aten: 1}
ops:
  - {op: "*", function: fall_back, complex: true}
