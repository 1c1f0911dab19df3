# What changed in opset 22.
ops:
  - op: [onnx::Acos, onnx::Acosh, onnx::Asin, onnx::Asinh, onnx::Atan, onnx::Atanh,
         onnx::Bernoulli, onnx::Conv, onnx::ConvTranspose, onnx::Cos, onnx::Cosh, onnx::DeformConv,
         onnx::Det, onnx::Dropout, onnx::Elu, onnx::EyeLike, onnx::GRU, onnx::GlobalAveragePool,
         onnx::GlobalLpPool, onnx::GlobalMaxPool, onnx::GridSample, onnx::HardSigmoid,
         onnx::HardSwish, onnx::InstanceNormalization, onnx::LSTM, onnx::LpNormalization,
         onnx::LpPool, onnx::MaxRoiPool, onnx::MaxUnpool, onnx::Mish, onnx::Multinomial,
         onnx::NegativeLogLikelihoodLoss, onnx::RNN, onnx::RandomNormal, onnx::RandomNormalLike,
         onnx::RandomUniform, onnx::RandomUniformLike, onnx::RoiAlign, onnx::Round, onnx::Selu,
         onnx::Sin, onnx::Sinh, onnx::Softplus, onnx::Softsign, onnx::Tan, onnx::ThresholdedRelu]
    compatible: 22
  # With ceil_mode, a last window that starts in the padding is dropped.
  - {op: [onnx::AveragePool, onnx::MaxPool], until: 21, function: pool_with_old_rounding}
