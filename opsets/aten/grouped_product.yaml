ops:
  - {op: aten::_grouped_mm, function: grouped_mm}
