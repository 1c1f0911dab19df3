ops:
  - op: [aten::rand, aten::rand.generator, aten::rand_like, aten::rand_like.generator, aten::uniform]
    function: rand
    complex: true
  - op: [aten::randn, aten::randn.generator, aten::randn_like, aten::randn_like.generator,
         aten::normal.Tensor_Tensor, aten::normal.Tensor_float, aten::normal.float_Tensor,
         aten::normal.float_float, aten::normal_functional]
    function: normal
    complex: true
  - op: [aten::randint, aten::randint.generator, aten::randint.low, aten::randint.low_generator,
         aten::randint_like, aten::randint_like.generator, aten::randint_like.Tensor,
         aten::randint_like.Tensor_generator, aten::randint_like.low_dtype,
         aten::randint_like.low_generator_dtype]
    function: randint
  - {op: [aten::random, aten::random.from, aten::random.to], function: random}
  - {op: [aten::randperm, aten::randperm.generator], function: randperm}
  - {op: [aten::bernoulli, aten::bernoulli.p, aten::bernoulli.Tensor], function: bernoulli}
  - {op: aten::multinomial, function: multinomial}
  - {op: aten::exponential, function: exponential}
  - {op: aten::geometric, function: geometric}
  - {op: aten::cauchy, function: cauchy}
  - {op: aten::log_normal, formula: "exp(normal_functional(self, mean, std))", compute: float32}
