ops:
  - {op: aten::bincount, function: bincount}
  - {op: aten::histc, function: histc}
  - {op: [aten::histogram.bin_ct, aten::histogram.bins_tensor], function: histogram}
  - op: [aten::histogramdd, aten::histogramdd.int_bins, aten::histogramdd.TensorList_bins]
    function: histogramdd
  - op: aten::_histogramdd_bin_edges
    formula: "histogramdd(self, bins, range, weight, density)[1]"
  - op: aten::_histogramdd_from_bin_cts
    formula: "histogramdd(self, bins, range, weight, density)[0]"
  - op: aten::_histogramdd_from_bin_tensors
    formula: "histogramdd(self, bins, None, weight, density)[0]"
