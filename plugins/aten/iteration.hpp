// Iterative methods, as straight-line code or as an ONNX Loop.
#pragma once

#include <bit>
#include <functional>

#include "numeric.hpp"

namespace opweave::numeric {

/// One step: from its number, an int64 tensor of rank 0, and the state, to the next state. Each
/// item of the state is a real tensor that keeps its dtype and shape.
using Step = std::function<ValueList(Value index, const ValueList& state)>;
/// Whether to take another step, as a bool tensor of rank 0.
using Condition = std::function<Value(const ValueList& state)>;

/// A Loop of at most `count` steps, or any number for None, for as long as `go_on` holds.
inline ValueList loop(Value count, const ValueList& start, const Step& step,
                      const Condition& go_on = nullptr) {
  const Value first = go_on ? go_on(start) : Value(true).to(DType::boolean);
  Subgraph body;
  const Value index = body.scalar_input(DType::int64);
  const Value running = body.scalar_input(DType::boolean);
  ValueList state;
  for (const Value item : start) state.push_back(body.input_like(item));
  state = step(index, state);
  for (size_t i = 0; i < state.size(); ++i) state[i] = state[i].with_type_of(start[i]);
  state.insert(state.begin(), go_on ? go_on(state) : running);
  const Value graph = body.finish(state);

  const Value limit = count.is_none() ? count : count.to(DType::int64);
  state = onnx::Loop.outputs(start.size())(limit, first, start, "body"_a = graph).items();
  for (size_t i = 0; i < state.size(); ++i) state[i] = state[i].with_type_of(start[i]);
  return state;
}

/// Takes `count` steps. Up to `unrolled` are written out, since many runtimes have no Loop.
inline ValueList repeat(Size count, int64_t unrolled, ValueList state, const Step& step) {
  if (!count.is_static() || count.lowest() > unrolled) return loop(count, state, step);
  for (int64_t i = 0; i < count.lowest(); ++i) state = step(Value(i).to(DType::int64), state);
  return state;
}

/// The powers of two from 1 up to 2^62.
inline Ints powers_of_two() {
  Ints powers;
  for (int bit = 0; bit < 63; ++bit) powers.push_back(int64_t{1} << bit);
  return powers;
}

/// How often `count` can be halved before nothing is left.
inline Size bit_length(Size count) {
  if (count.is_static()) return std::bit_width(static_cast<uint64_t>(max(count, 0).lowest()));
  return aten::sum(Value(powers_of_two()).to(DType::int64) <= count).item().to_size();
}

}  // namespace opweave::numeric
