ops:
  - {op: [aten::stft, aten::stft.center], function: stft, complex: true}
  - {op: aten::istft, function: istft, complex: true}
