# What changed in opset 17.
# New: BlackmanWindow, DFT, HammingWindow, HannWindow, LayerNormalization, MelWeightMatrix, STFT,
# SequenceMap.
ops: []
