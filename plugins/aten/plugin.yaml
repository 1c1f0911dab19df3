format: 1
name: aten
version: 0.1.0
description: PyTorch's own operators, and Python's arithmetic on sizes
library: aten_ops
priority: 0
include: [aten/*.yaml]
