# What changed in opset 9.
# New: Acosh, Asinh, Atanh, Compress, ConstantOfShape, Cosh, Erf, EyeLike, IsNaN, MaxUnpool,
# MeanVarianceNormalization, NonZero, OneHot, Scatter, Shrink, Sign, Sinh, TfIdfVectorizer, Where.
# Scan lost its batch axis, and Upsample took its scales as an input.
ops:
  - op: [onnx::BatchNormalization, onnx::Cast, onnx::Constant, onnx::Flatten, onnx::Gemm,
         onnx::Greater, onnx::Less, onnx::MatMul, onnx::PRelu]
    compatible: 9
