# Kernels of ONNX Runtime 1.26 that exist, but give wrong results or fail when they run.
target:
  avoid:
    # The vectorised loops compare the low halves as signed, so they go wrong past 2^31.
    - {op: [Clip, Max, Min, ReduceMax, ReduceMin, Sign], when: {input0: {dtype: int64, rank: {min: 1}}}}
    - {op: [Max, Min], when: {input1: {dtype: int64, rank: {min: 1}}}}
    # These go through a float64, which rounds past 2^53 and does not wrap.
    - {op: Mod, when: {input0: {dtype: int64}, fmod: 1}}
    - {op: Pow, when: {input0: {dtype: integer}, input1: {dtype: integer}}}
    # Not implemented, which shows only when the node runs.
    - op: [ScatterElements, ScatterND]
      when: {input0: {dtype: [float16, bfloat16]}, reduction: {not: none}}
    - op: [ScatterElements, ScatterND]
      when: {input0: {dtype: bool}, reduction: {in: [max, min]}}
