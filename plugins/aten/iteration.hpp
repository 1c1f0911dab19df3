// Iterative methods, as straight-line code or as an ONNX Loop.
#pragma once

#include <bit>
#include <functional>

#include "numeric.hpp"

namespace opweave::numeric {

/// One step: from its number, an int64 tensor of rank 0, and the state, to the next state. Each
/// item of the state is a tensor that keeps its dtype and shape.
using Step = std::function<ValueList(Value index, const ValueList& state)>;
/// Whether to take another step, as a bool tensor of rank 0.
using Condition = std::function<Value(const ValueList& state)>;

/// The real tensors that a Loop carries for `state`.
inline ValueList parts_of(const ValueList& state) {
  ValueList parts;
  for (const Value item : state) {
    parts.push_back(item.real());
    if (is_complex(item)) parts.push_back(item.imag());
  }
  return parts;
}

inline ValueList from_parts(const ValueList& parts, const ValueList& like) {
  ValueList state;
  auto next = parts.begin();
  for (const Value item : like) {
    const Value real = *next++;
    state.push_back(is_complex(item) ? make_complex(real, *next++) : real);
  }
  return state;
}

/// A Loop of at most `count` steps, or any number for None, for as long as `go_on` holds.
inline ValueList loop(Value count, const ValueList& start, const Step& step,
                      const Condition& go_on = nullptr) {
  const Value first = go_on ? go_on(start) : Value(true).to(DType::boolean);
  const ValueList carried = parts_of(start);
  const auto typed = [&](ValueList parts) {
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = parts[i].with_type_of(carried[i]);
    return parts;
  };
  Subgraph body;
  const Value index = body.scalar_input(DType::int64);
  const Value running = body.scalar_input(DType::boolean);
  ValueList parts;
  for (const Value part : carried) parts.push_back(body.input_like(part));
  parts = typed(parts_of(step(index, from_parts(parts, start))));
  parts.insert(parts.begin(), go_on ? go_on(from_parts(parts, start)) : running);
  const Value graph = body.finish(parts);

  const Value limit = count.is_none() ? count : count.to(DType::int64);
  parts = onnx::Loop.outputs(carried.size())(limit, first, carried, "body"_a = graph).items();
  return from_parts(typed(parts), start);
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
