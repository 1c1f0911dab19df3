ops:
  - op:
      - aten::conv1d
      - aten::conv1d.padding
      - aten::conv2d
      - aten::conv2d.padding
      - aten::conv3d
      - aten::conv3d.padding
      - aten::conv_transpose1d
      - aten::conv_transpose2d.input
      - aten::conv_transpose3d.input
      - aten::convolution
      - aten::convolution_overrideable
      - aten::_convolution
      - aten::_convolution.deprecated
      - aten::_convolution_mode
      # The kernels of single backends, which traces may record.
      - aten::_conv_depthwise2d
      - aten::_nnpack_spatial_convolution
      - aten::_slow_conv2d_forward
      - aten::conv_depthwise3d
      - aten::cudnn_convolution
      - aten::cudnn_convolution_transpose
      - aten::mkldnn_convolution
      - aten::slow_conv3d
      - aten::slow_conv3d_forward
      - aten::slow_conv_dilated2d
      - aten::slow_conv_dilated3d
      - aten::slow_conv_transpose2d
      - aten::slow_conv_transpose3d
      - aten::thnn_conv2d
    function: convolution
    complex: true
  - {op: aten::convolution_backward, function: convolution_backward}
  - op: aten::conv_tbc
    formula: >-
      permute(conv1d(permute(self, [1, 2, 0]), permute(weight, [2, 1, 0]), bias, [1], [pad]),
              [2, 0, 1])
