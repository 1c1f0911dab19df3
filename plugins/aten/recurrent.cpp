// Recurrent layers and their cells.
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

enum class Cell : uint8_t { tanh, relu, gru, lstm };

Cell cell_of(const Context& ctx) {
  if (ctx.name().starts_with("rnn_tanh")) return Cell::tanh;
  if (ctx.name().starts_with("rnn_relu")) return Cell::relu;
  return ctx.name().starts_with("gru") ? Cell::gru : Cell::lstm;
}

/// Those of one layer in one direction. The last three may be None.
struct Weights {
  Value input, hidden, input_bias, hidden_bias, projection;
};

/// The hidden state, and for an LSTM the cell state.
using State = ValueList;

State given_state(const Context& ctx) {
  return ctx.argument("hx").is_list() ? ctx.list("hx") : State{ctx.tensor("hx")};
}

/// One step. `driven` is the input after its linear layer.
State step(Cell cell, Value driven, const State& state, const Weights& weights) {
  const Value recurrent = aten::linear(state[0], weights.hidden, weights.hidden_bias);
  if (cell == Cell::tanh) return {aten::tanh(driven + recurrent)};
  if (cell == Cell::relu) return {aten::relu(driven + recurrent)};
  if (cell == Cell::gru) {
    const Value from_input = aten::chunk(driven, 3, -1);
    const Value from_state = aten::chunk(recurrent, 3, -1);
    const Value reset = aten::sigmoid(from_input[0] + from_state[0]);
    const Value update = aten::sigmoid(from_input[1] + from_state[1]);
    const Value candidate = aten::tanh(from_input[2] + reset * from_state[2]);
    return {candidate + update * (state[0] - candidate)};
  }
  const Value gates = aten::chunk(driven + recurrent, 4, -1);
  const Value memory =
      aten::sigmoid(gates[1]) * state[1] + aten::sigmoid(gates[0]) * aten::tanh(gates[2]);
  const Value hidden = aten::sigmoid(gates[3]) * aten::tanh(memory);
  return {weights.projection.is_none() ? hidden : aten::linear(hidden, weights.projection), memory};
}

/// One layer at work. Sequences are [time, batch, features]; states [directions, batch, features].
struct Layer {
  /// The output sequence, then the final state.
  ValueList run(Value x, const State& state) const {
    // ONNX's nodes have no projection, and runtimes have them only in float32.
    if (directions[0].projection.is_none() && x.dtype() != DType::float64) return as_node(x, state);
    std::vector<ValueList> parts(state.size() + 1);
    for (size_t direction = 0; direction < directions.size(); ++direction) {
      State own;
      for (const Value each : state) own.push_back(aten::select(each, 0, direction));
      const ValueList results = as_loop(x, own, directions[direction], direction == 1);
      for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(results[i]);
    }
    ValueList results{aten::cat(parts[0], -1)};
    for (size_t i = 1; i < parts.size(); ++i) results.push_back(aten::stack(parts[i]));
    return results;
  }

  Cell cell;
  std::vector<Weights> directions;
  /// The length of each sequence in the batch, or None.
  Value lengths;

 private:
  /// Joins some weights of all directions, with their gates in ONNX's order.
  Value packed(std::initializer_list<Value Weights::*> members) const {
    const Ints order = cell == Cell::lstm  ? Ints{0, 3, 1, 2}
                       : cell == Cell::gru ? Ints{1, 0, 2}
                                           : Ints{0};
    ValueList pieces;
    for (const Weights& weights : directions) {
      for (const auto member : members) {
        const Value gates = aten::chunk(weights.*member, order.size());
        for (const int64_t gate : order) pieces.push_back(gates[gate]);
      }
    }
    const Value all = onnx::Concat(pieces, "axis"_a = 0);
    const Size count = directions.size();
    return reshaped(all, joined({count, all.size(0) / count}, last_sizes(all, all.rank() - 1)));
  }

  ValueList as_node(Value x, const State& state) const {
    const int64_t width = directions[0].hidden.size(1).require_static("the hidden size");
    const bool biased = !directions[0].input_bias.is_none();
    std::vector<Arg> arguments{
        x, packed({&Weights::input}), packed({&Weights::hidden}),
        biased ? packed({&Weights::input_bias, &Weights::hidden_bias}) : none,
        lengths.is_none() ? none : lengths.to(DType::int32)};
    for (const Value each : state) arguments.emplace_back(each);
    arguments.push_back("hidden_size"_a = width);
    if (directions.size() == 2) arguments.push_back("direction"_a = "bidirectional");
    if (cell == Cell::gru) arguments.push_back("linear_before_reset"_a = 1);
    if (cell == Cell::relu) {
      arguments.push_back("activations"_a = ValueList(directions.size(), "Relu"));
    }
    const Op node = cell == Cell::lstm ? onnx::LSTM : cell == Cell::gru ? onnx::GRU : onnx::RNN;
    ValueList results = node.outputs(state.size() + 1).apply(arguments).items();

    const Size count = directions.size();
    Value sequence = results[0].with_shape({x.size(0), count, x.size(1), width});
    if (!count.is(1)) sequence = aten::transpose(sequence, 1, 2);
    results[0] = reshaped(sequence, {x.size(0), x.size(1), count * width});
    for (size_t i = 0; i < state.size(); ++i) {
      results[i + 1] = results[i + 1].with_shape({count, x.size(1), width});
    }
    return results;
  }

  ValueList as_loop(Value x, const State& state, const Weights& weights, bool backwards) const {
    const Value driven = aten::linear(x, weights.input, weights.input_bias);
    const Size steps = x.size(0);
    Subgraph body;
    const Value count = body.scalar_input(DType::int64);
    const Value go_on = body.scalar_input(DType::boolean);
    State before;
    for (const Value each : state) before.push_back(body.input_like(each));
    const Value time = backwards ? (steps - 1) - count : count;
    State after = step(cell, onnx::Gather(driven, time, "axis"_a = 0), before, weights);
    for (size_t i = 0; i < after.size() && !lengths.is_none(); ++i) {
      after[i] = aten::where(with_trailing_axes(time < lengths, 1), after[i], before[i]);
    }
    const Value graph = body.finish(joined(joined({go_on}, after), {onnx::Identity(after[0])}));

    std::vector<Arg> arguments{Value(steps).to(DType::int64), Value(true).to(DType::boolean)};
    for (const Value each : state) arguments.emplace_back(each);
    arguments.push_back("body"_a = graph);
    const Value looped = onnx::Loop.outputs(state.size() + 1).apply(arguments);
    const Value sequence = looped[-1].with_shape(joined({steps}, state[0].shape()));
    ValueList results{backwards ? aten::flip(sequence, Ints{0}) : sequence};
    for (int64_t i = 0; i < std::ssize(state); ++i) {
      results.push_back(looped[i].with_type_of(state[i]));
    }
    return results;
  }
};

/// All layers: the output sequence, then the final state.
ValueList run_layers(const Context& ctx, Value x, Value lengths) {
  const ValueList parameters = ctx.list("params");
  const int64_t layers = ctx.integer("num_layers");
  const int64_t directions = ctx.boolean("bidirectional") ? 2 : 1;
  const bool biased = ctx.boolean("has_biases");
  const bool projected = std::ssize(parameters) / (layers * directions) % 2 == 1;
  const State initial = given_state(ctx);
  std::vector<ValueList> finals(initial.size());
  size_t taken = 0;
  const auto take = [&](bool present) { return present ? parameters.at(taken++) : none; };

  for (int64_t number = 0; number < layers; ++number) {
    Layer layer{cell_of(ctx), {}, lengths};
    for (int64_t i = 0; i < directions; ++i) {
      layer.directions.push_back(
          {take(true), take(true), take(biased), take(biased), take(projected)});
    }
    State state;
    for (const Value each : initial) {
      state.push_back(aten::narrow(each, 0, number * directions, directions));
    }
    if (number > 0) x = aten::dropout(x, ctx.scalar("dropout"), ctx.scalar("train"));
    const ValueList results = layer.run(x, state);
    x = results[0];
    for (size_t i = 0; i < finals.size(); ++i) finals[i].push_back(results[i + 1]);
  }
  ValueList results{x};
  for (const ValueList& each : finals) results.push_back(aten::cat(each));
  return results;
}

/// [time, batch]: whether a packed batch holds that step of that sequence.
Value present_steps(Value batch_sizes, Size batch) {
  return aten::arange(batch) < with_trailing_axes(batch_sizes, 1);
}

Value pack(Value padded, Value present) {
  return onnx::Compress(aten::flatten(padded, 0, 1), aten::flatten(present), "axis"_a = 0);
}

Value unpack(Value data, Value present, Value fill) {
  const Value rows = aten::cumsum(aten::flatten(present), 0) - 1;
  const Value padded = onnx::Gather(data, reshaped(rows, present.shape()), "axis"_a = 0);
  return aten::where(with_trailing_axes(present, data.rank() - 1), padded, fill.to(data.dtype()));
}

}  // namespace

OPWEAVE_TRANSLATION(recurrent_cell) {
  const Weights weights{ctx.tensor("w_ih"), ctx.tensor("w_hh"), ctx.optional("b_ih"),
                        ctx.optional("b_hh"), none};
  const Value driven = aten::linear(ctx.tensor("input"), weights.input, weights.input_bias);
  const State state = step(cell_of(ctx), driven, given_state(ctx), weights);
  return state.size() == 1 ? state[0] : Value(state);
}

OPWEAVE_TRANSLATION(recurrent_layers) {
  const auto time_first = [&](Value x) {
    return ctx.boolean("batch_first") ? aten::transpose(x, 0, 1) : x;
  };
  ValueList results = run_layers(ctx, time_first(ctx.tensor("input")), none);
  results[0] = time_first(results[0]);
  return results;
}

OPWEAVE_TRANSLATION(packed_recurrent_layers) {
  const Value data = ctx.tensor("data");
  const Value present = present_steps(ctx.tensor("batch_sizes"), given_state(ctx)[0].size(1));
  ValueList results = run_layers(ctx, unpack(data, present, 0), aten::sum(present, Ints{0}));
  results[0] = pack(results[0], present).with_shape({data.size(0), results[0].size(2)});
  return results;
}

// What run_decompositions() makes of one direction of an LSTM layer.
OPWEAVE_TRANSLATION(mkldnn_lstm_layer) {
  require(ctx.integer("mode") == 2 && ctx.list("batch_sizes").empty(),
          "only an LSTM on unpacked sequences is supported");
  const auto bias = [&](const char* name) {
    return ctx.boolean("has_biases") ? ctx.tensor(name) : none;
  };
  const auto directed = [&](Value x) {
    return ctx.boolean("reverse") ? aten::flip(x, Ints{0}) : x;
  };
  const Weights weights{ctx.tensor("weight0"), ctx.tensor("weight1"), bias("weight2"),
                        bias("weight3"), none};
  const Value hidden = ctx.tensor("hx_");
  const Shape one_direction = joined({1}, last_sizes(hidden, 2));
  const ValueList results = Layer{Cell::lstm, {weights}, none}.run(
      directed(ctx.tensor("input")),
      {reshaped(hidden, one_direction), reshaped(ctx.tensor("cx_"), one_direction)});
  return {directed(results[0]), reshaped(results[1], hidden.shape()),
          reshaped(results[2], hidden.shape()), none};
}

OPWEAVE_TRANSLATION(pack_padded_sequence) {
  Value x = ctx.tensor("input");
  if (ctx.boolean("batch_first")) x = aten::transpose(x, 0, 1);
  const Value present = with_trailing_axes(aten::arange(x.size(0)), 1) < ctx.tensor("lengths");
  const Value batch_sizes = aten::sum(present, Ints{1});
  return {pack(x, present), onnx::Compress(batch_sizes, batch_sizes > 0, "axis"_a = 0)};
}

OPWEAVE_TRANSLATION(pad_packed_sequence) {
  const Value sizes = ctx.tensor("batch_sizes");
  const Size missing_steps = max(ctx.size("total_length") - sizes.size(0), 0);
  const Value present = present_steps(aten::constant_pad_nd(sizes, {0, missing_steps}),
                                      aten::select(sizes, 0, 0).item().to_size());
  const Value padded = unpack(ctx.tensor("data"), present, ctx.scalar("padding_value"));
  return {ctx.boolean("batch_first") ? aten::transpose(padded, 0, 1) : padded,
          aten::sum(present, Ints{0})};
}
