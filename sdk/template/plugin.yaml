# The keys are explained in opweave's docs/manifest.md; `opweave plugin check` checks them.
format: 1
name: my_plugin
version: 0.1.0
description: Translates the my_plugin ops to ONNX
library: my_plugin_ops

# As `print(torch.ops.my_plugin.swish.default._schema)` shows them.
signatures:
  - "my_plugin::swish(Tensor x, float beta=1.) -> Tensor"
  - "my_plugin::center(Tensor x, SymInt dim=-1) -> Tensor"

ops:
  - {op: my_plugin::swish, formula: "x * sigmoid(x * beta)"}
  - {op: my_plugin::center, function: center}
