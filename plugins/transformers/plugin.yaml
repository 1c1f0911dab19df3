format: 1
name: transformers
version: 0.1.0
description: The operators that Hugging Face transformers registers for mixture-of-experts layers
priority: 0
signatures:
  - "transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor"
ops:
  - {op: transformers::grouped_mm_fallback, formula: "_grouped_mm(input, weight, offs)"}
