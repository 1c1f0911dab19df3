ops:
  - {op: operator::add, function: number_add}
  - {op: operator::sub, function: number_sub}
  - {op: operator::mul, function: number_mul}
  - {op: operator::truediv, function: number_truediv}
  - {op: operator::floordiv, function: number_floordiv}
  - {op: operator::mod, function: number_mod}
  - {op: operator::pow, function: number_pow}
  - {op: operator::neg, function: number_neg}
  - {op: operator::abs, function: number_abs}
  - {op: operator::eq, function: number_eq}
  - {op: operator::ne, function: number_ne}
  - {op: operator::lt, function: number_lt}
  - {op: operator::le, function: number_le}
  - {op: operator::gt, function: number_gt}
  - {op: operator::ge, function: number_ge}
  - {op: operator::and_, function: number_and}
  - {op: operator::or_, function: number_or}
  - {op: operator::xor, function: number_xor}
  - {op: operator::lshift, function: number_lshift}
  - {op: operator::rshift, function: number_rshift}
  - {op: operator::floor, function: number_floor}
  - {op: operator::ceil, function: number_ceil}
  - {op: operator::round, function: number_round}
  - {op: operator::sym_max, function: number_max}
  - {op: operator::sym_min, function: number_min}
  - {op: operator::sym_sum, function: number_sum}
  - {op: operator::sym_not, function: number_not}
  - {op: operator::sym_float, function: number_float}
  - {op: [operator::trunc, operator::sym_int], function: number_trunc}
  - {op: operator::sym_ite, function: number_choice}
  - {op: operator::pos, formula: "a * 1"}
  - {op: operator::invert, formula: "-1 - a"}
  - op: [operator::sym_acos, operator::sym_asin, operator::sym_atan, operator::sym_cos,
         operator::sym_cosh, operator::sym_log2, operator::sym_sin, operator::sym_sinh,
         operator::sym_sqrt, operator::sym_tan, operator::sym_tanh]
    function: number_function
