// Attention masks, prepared so that all layers can share the work on them.
#pragma once

#include <cmath>
#include <opweave/plugin.hpp>

namespace opweave {

/// True where a query may see a key. PyTorch lines up the first query with the first key.
inline Value causal_mask(Size queries, Size keys) {
  return aten::unsqueeze(aten::arange(queries), 1) >= aten::arange(keys);
}

/// A query that may see no key gives zeros in PyTorch, but NaN after a plain softmax. Here it sees
/// every key, and its output is silenced afterwards.
struct AttentionMask {
  /// `given` is boolean, additive or None; `causal` is boolean or None.
  AttentionMask(Value given, Value causal, DType dtype) {
    if (given.is_none() && causal.is_none()) return;
    const Value hidden = Value(-INFINITY).to(dtype);
    const Value zero = Value(0).to(dtype);
    if (given.is_none()) {
      bias = onnx::Where(causal, zero, hidden);
      return;
    }
    const bool additive = given.dtype() != DType::boolean;
    bias = additive ? given.to(dtype) : onnx::Where(given, zero, hidden);
    if (!causal.is_none()) bias = onnx::Where(causal, bias, hidden);
    bias = aten::atleast_1d(bias);
    const Value blind = onnx::Equal(onnx::ReduceMax(bias, Ints{bias.rank() - 1}), hidden);
    if (known_all_false(blind)) return;
    bias = onnx::Where(blind, zero, bias);
    gate = onnx::Where(blind, zero, Value(1).to(dtype));
  }

  /// The bias with its last two axes at their full sizes, as fused kernels want it.
  Value full_bias(Size queries, Size keys) const { return onnx::Expand(bias, {queries, keys}); }

  /// Zeroes the rows of `x`, which is [..., queries, any], whose query sees no key.
  Value silence(Value x) const { return gate.is_none() ? x : onnx::Mul(x, gate); }

  /// What to add to the scores, or None.
  Value bias;
  /// [..., queries, 1]: 0 for a query that sees no key, else 1. None if there is no such query.
  Value gate;

 private:
  static bool known_all_false(Value flags) {
    const Value contents = flags.contents();
    if (contents.is_none()) return false;
    return contents.to_ints() == Ints(contents.length(), 0);
  }
};

}  // namespace opweave
