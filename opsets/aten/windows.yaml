ops:
  - {op: [aten::hann_window, aten::hann_window.periodic], function: hann_window}
  - op: [aten::hamming_window, aten::hamming_window.periodic, aten::hamming_window.periodic_alpha,
         aten::hamming_window.periodic_alpha_beta]
    function: hamming_window
  - {op: [aten::blackman_window, aten::blackman_window.periodic], function: blackman_window}
  - {op: [aten::bartlett_window, aten::bartlett_window.periodic], function: bartlett_window}
  - op: [aten::kaiser_window, aten::kaiser_window.periodic, aten::kaiser_window.beta]
    function: kaiser_window
