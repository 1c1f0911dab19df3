ops:
  - {op: [aten::sum, aten::sum.dim_IntList], function: sum, complex: true}
  - {op: [aten::prod, aten::prod.dim_int], function: prod, complex: true}
  - {op: [aten::mean, aten::mean.dim], function: mean, complex: true}
  - {op: aten::nansum, function: nansum, complex: true}
  - op: aten::nanmean
    formula: "nansum(self, dim, keepdim, dtype=dtype) / sum(self == self, dim, keepdim)"
    complex: true
  - {op: [aten::count_nonzero, aten::count_nonzero.dim_IntList], function: count_nonzero, complex: true}
  - {op: [aten::logsumexp, aten::special_logsumexp], function: logsumexp, promote: float, compute: float32}

  - {op: [aten::any, aten::any.dim, aten::any.dims, aten::_is_any_true], function: any, complex: true}
  - {op: [aten::all, aten::all.dim, aten::all.dims, aten::_is_all_true], function: all, complex: true}

  - {op: [aten::amax, aten::max], function: amax}
  - {op: [aten::amin, aten::min], function: amin}
  - {op: [aten::aminmax, aten::_aminmax, aten::_aminmax.dim], function: aminmax}
  - {op: aten::argmax, function: argmax}
  - {op: aten::argmin, function: argmin}
  - {op: aten::max.dim, formula: "(amax(self, [dim], keepdim), argmax(self, dim, keepdim))"}
  - {op: aten::min.dim, formula: "(amin(self, [dim], keepdim), argmin(self, dim, keepdim))"}

  - {op: [aten::var, aten::var.dim, aten::var.correction], function: var, compute: float32, complex: true}
  - {op: [aten::std, aten::std.dim, aten::std.correction], function: std, compute: float32, complex: true}
  - op: [aten::var_mean, aten::var_mean.dim, aten::var_mean.correction]
    function: var_mean
    compute: float32
    complex: true
  - op: [aten::std_mean, aten::std_mean.dim, aten::std_mean.correction]
    function: std_mean
    compute: float32
    complex: true
