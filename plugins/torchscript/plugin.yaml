format: 1
name: torchscript
version: 0.1.0
description: Branches and loops, and TorchScript's lists and built-ins
library: torchscript_ops
# Below aten's, whose rows for lists of known length come first.
priority: -1
include: [rows.yaml]
