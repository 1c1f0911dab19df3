format: 1
name: torchvision
version: 0.1.0
description: torchvision's detection operators
library: torchvision_ops
priority: 0
signatures:
  - "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
  - "torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, int sampling_ratio, bool aligned) -> Tensor"
  - "torchvision::ps_roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width, int sampling_ratio) -> (Tensor, Tensor)"
  - "torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)"
  - "torchvision::ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt pooled_width) -> (Tensor, Tensor)"
  - "torchvision::deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, SymInt stride_h, SymInt stride_w, SymInt pad_h, SymInt pad_w, SymInt dilation_h, SymInt dilation_w, SymInt groups, SymInt offset_groups, bool use_mask) -> Tensor"
ops:
  - {op: torchvision::nms, function: nms, compute: float32}
  - {op: torchvision::roi_align, function: roi_align, compute: float32}
  - {op: torchvision::ps_roi_align, function: ps_roi_align, compute: float32}
  - {op: torchvision::roi_pool, function: roi_pool, compute: float32}
  - {op: torchvision::ps_roi_pool, function: ps_roi_pool, compute: float32}
  - {op: torchvision::deform_conv2d, since: 19, function: deform_conv_node, compute: float32}
  - {op: torchvision::deform_conv2d, function: deform_conv, compute: float32}
