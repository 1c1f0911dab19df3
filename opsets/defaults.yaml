# What every conversion starts from, as if these had been given as flags.
opset: 21
target: default
plugins: [aten, onnx_compat, quantized, torchscript, compress]
# The pass that takes the float32 out of a half model, where the target has none.
half_pass: "float16:integers=false"

# What the operators of formulas stand for: with a tensor, and with numbers alone.
binary_operators:
  "**": [aten::pow, operator::pow]
  "//": [aten::floor_divide, operator::floordiv]
  "<<": [aten::bitwise_left_shift, operator::lshift]
  ">>": [aten::bitwise_right_shift, operator::rshift]
  "==": [aten::eq, operator::eq]
  "!=": [aten::ne, operator::ne]
  "<=": [aten::le, operator::le]
  ">=": [aten::ge, operator::ge]
  "<": [aten::lt, operator::lt]
  ">": [aten::gt, operator::gt]
  "|": [aten::bitwise_or, operator::or_]
  "^": [aten::bitwise_xor, operator::xor]
  "&": [aten::bitwise_and, operator::and_]
  "+": [aten::add, operator::add]
  "-": [aten::sub, operator::sub]
  "*": [aten::mul, operator::mul]
  "/": [aten::div, operator::truediv]
  "%": [aten::remainder, operator::mod]
  "@": [aten::matmul, aten::matmul]
  "or ": [aten::logical_or, operator::or_]
  "and ": [aten::logical_and, operator::and_]
unary_operators:
  "not ": [aten::logical_not, operator::sym_not]
  "-": [aten::neg, operator::neg]
  "~": [aten::bitwise_not, operator::invert]
