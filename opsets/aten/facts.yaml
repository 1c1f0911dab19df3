# What the core must know of an op, beyond its signature and its translation.
ops:
  - {op: aten::_assert_scalar, asserts: true}
