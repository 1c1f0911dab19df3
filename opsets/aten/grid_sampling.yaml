ops:
  - op:
      - aten::grid_sampler
      - aten::grid_sampler_2d
      - aten::grid_sampler_3d
      - aten::_grid_sampler_2d_cpu_fallback
    function: grid_sampler
  - {op: aten::affine_grid_generator, function: affine_grid, compute: float32}
