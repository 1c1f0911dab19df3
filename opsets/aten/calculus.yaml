ops:
  - {op: aten::diff, function: diff, complex: true}
  - op: [aten::gradient.array, aten::gradient.scalarint, aten::gradient.scalararray,
         aten::gradient.scalarrayint, aten::gradient.scalarrayarray, aten::gradient.tensorarray,
         aten::gradient.tensorarrayint]
    function: gradient
    complex: true
  - {op: [aten::trapezoid.x, aten::trapezoid.dx, aten::trapz.x, aten::trapz.dx], function: trapezoid, complex: true}
  - {op: [aten::cumulative_trapezoid.x, aten::cumulative_trapezoid.dx], function: cumulative_trapezoid, complex: true}
