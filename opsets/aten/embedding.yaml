ops:
  # The other arguments affect only gradients.
  - {op: aten::embedding, formula: "onnx::Gather(weight, indices, axis=0)", complex: parts}
  - {op: aten::embedding_renorm, function: embedding_renorm}
  - op:
      - aten::embedding_bag
      - aten::embedding_bag.padding_idx
      - aten::_embedding_bag
      - aten::_embedding_bag_forward_only
    function: embedding_bag
    compute: float32
