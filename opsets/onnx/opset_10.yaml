# What changed in opset 10.
# New: ConvInteger, DequantizeLinear, IsInf, MatMulInteger, Mod, NonMaxSuppression, QLinearConv,
# QLinearMatMul, QuantizeLinear, Resize, ReverseSequence, RoiAlign, StringNormalizer,
# ThresholdedRelu.
# Dropout's mask became bool, and Upsample gave way to Resize.
# Slice, TopK: the bounds and k became inputs; the rows are in opset_11.yaml.
ops:
  - {op: [onnx::AveragePool, onnx::MaxPool], compatible: 10}
