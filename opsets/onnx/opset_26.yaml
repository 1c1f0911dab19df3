# What changed in opset 26.
# New: BitCast, CumProd.
ops: []
