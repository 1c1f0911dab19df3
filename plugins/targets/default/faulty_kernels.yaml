# Kernels of ONNX Runtime that exist, but give wrong results or fail when they run.
target:
  workarounds: [offset_norms, small_sigmoids]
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
    # At other lengths than powers of two, the error reaches 1e-3 of the peak.
    - op: DFT
      when:
        input0: {dtype: float32}
        input1: &odd_length
          not: {in: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768]}
    - {op: STFT, when: {input0: {dtype: float32}, input3: *odd_length}}
    # It rounds what is below 1e-16 to zero.
    - {op: Sigmoid, when: {X: {dtype: float64}}}
    # After a leading -inf it subtracts no maximum, so the other terms underflow.
    - {op: ReduceLogSumExp, when: {input0: {dtype: floating}}}
    # On an empty batch these kill the process.
    - {op: [GRU, LSTM], when: {X: {may_be_empty: true}}}
    - {op: Einsum, when: {input0: {may_be_empty: true}}}
    - {op: Einsum, when: {input1: {may_be_empty: true}}}
    - {op: Einsum, when: {input2: {may_be_empty: true}}}
