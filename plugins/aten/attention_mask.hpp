// Attention masks, prepared so that all layers can share the work on them.
#pragma once

#include "numeric.hpp"

namespace opweave {

/// True where a query may see a key. PyTorch lines up the first query with the first key.
inline Value causal_mask(Size queries, Size keys) {
  return aten::unsqueeze(aten::arange(queries), 1) >= aten::arange(keys);
}

class AttentionMask {
 public:
  /// `given` is boolean, additive or None; `causal` is boolean or None.
  AttentionMask(Value given, Value causal, DType dtype) : may_blind_(!given.is_none()) {
    if (given.is_none() && causal.is_none()) return;
    const Value hidden = Value(-INFINITY).to(dtype);
    bias = Value(0).to(dtype);
    if (!given.is_none()) {
      bias = given.dtype() == DType::boolean ? onnx::Where(given, bias, hidden) : given.to(dtype);
    }
    if (!causal.is_none()) bias = onnx::Where(causal, bias, hidden);
    bias = aten::atleast_1d(bias);
    if (!given.is_none() && given.dtype() == DType::boolean)
      visible_ = aten::atleast_1d(causal.is_none() ? given : onnx::And(given, causal));
  }

  /// A query that may see no key gives zeros in PyTorch, but NaN after a plain softmax. This lets
  /// it see every key, and sets `gate` to silence it afterwards.
  void gate_blind_queries() {
    if (!may_blind_) return;
    const Value zero = Value(0).to(bias.dtype());
    const Value one = Value(1).to(bias.dtype());
    // The keys are counted, as OpenVINO's ReduceMax of nothing but -inf is a finite number.
    // A boolean mask is counted itself, as RKNN-Toolkit2 makes a finite number of the bias's -inf.
    const Value seen =
        visible_.is_none() ? onnx::Where(bias == -INFINITY, zero, one) : visible_.to(bias.dtype());
    const Value blind = onnx::ReduceSum(seen, Ints{bias.rank() - 1}) == 0;
    if (known_all_false(blind)) return;
    bias = onnx::Where(blind, zero, bias);
    gate = onnx::Where(blind, zero, one);
  }

  /// ONNX Runtime 1.32 takes a row of the lowest finite number as hidden, where PyTorch lets the
  /// query see every such key. Half of that number weighs them the same.
  void lift_lowest_rows() {
    const double lowest = -numeric::limits(bias.dtype()).largest;
    const Value faint = onnx::ReduceMax(bias, Ints{bias.rank() - 1}) == lowest;
    if (!known_all_false(faint)) bias = bias * numeric::choose(faint, 0.5, 1, bias);
  }

  /// What to add to the scores, or None.
  Value bias;
  /// [..., queries, 1]: 0 for a query that sees no key, else 1; or None.
  Value gate;

 private:
  static bool known_all_false(Value flags) {
    const Value contents = flags.contents();
    if (contents.is_none()) return false;
    return contents.to_ints() == Ints(contents.length(), 0);
  }

  bool may_blind_;
  Value visible_;
};

}  // namespace opweave
