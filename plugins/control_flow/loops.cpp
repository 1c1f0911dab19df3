// while_loop, scan and map.
#include "boundary.hpp"

using namespace opweave;
using namespace opweave::control_flow;

namespace {

ValueList joined(ValueList first, const ValueList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// One Loop node. Its body collects what is emitted from the construction until `finish`.
// PyTorch demands that carried tensors keep their dtype and shape.
class Loop {
 public:
  Loop(const ValueList& initial, const Kinds& kinds)
      : initial_(initial),
        iteration_(body_.scalar_input(DType::int64)),
        running_(body_.scalar_input(DType::boolean)) {
    ValueList inputs;
    for (const Value tensor : initial) inputs.push_back(body_.input_like(tensor));
    carried_ = unpack(inputs, kinds);
  }

  Value iteration() const { return iteration_; }
  Value running() const { return running_; }
  const ValueList& carried() const { return carried_; }

  /// `outputs` are the next carried tensors, then those to stack.
  ValueList finish(Value trip_count, Value starts, Value goes_on, const ValueList& outputs) {
    const Value body = body_.finish(joined({goes_on}, outputs));
    ValueList results =
        onnx::Loop.outputs(outputs.size())(trip_count, starts, initial_, "body"_a = body).items();
    for (size_t i = 0; i < initial_.size(); ++i) results[i] = results[i].with_type_of(initial_[i]);
    return results;
  }

 private:
  ValueList initial_;
  Subgraph body_;
  Value iteration_, running_;
  ValueList carried_;
};

// After no iteration at all, a runtime knows only the static sizes of what would have been stacked.
Value with_item_shape(Value stacked, Size length, const Shape& item) {
  if (length.lowest() > 0 || product(item).is_static()) return stacked;
  Shape shape = item;
  shape.insert(shape.begin(), length);
  const auto choose = [&] {
    const Value if_any = Subgraph().finish({stacked});
    Subgraph empty;
    const Value if_none = empty.finish({aten::new_zeros(stacked, shape)});
    return onnx::If.outputs(1)(condition(length > 0), "then_branch"_a = if_any,
                               "else_branch"_a = if_none)[0];
  };
  // A size that only the body can compute has no value then.
  return attempt(choose).value_or(stacked);
}

// Calls `function(*carried, *rows, *captured)` for each row, and stacks what it returns after the
// new carried values.
ValueList scan(Value function, const ValueList& initial, const ValueList& scanned,
               const ValueList& captured) {
  if (scanned.empty()) return initial;
  const Size length = scanned.front().size(0);
  const Value trip_count = Value(length).to(DType::int64);
  const ValueList state = pack(initial);

  Loop loop(state, kinds_of(initial));
  ValueList arguments = loop.carried();
  for (const Value tensor : scanned) {
    arguments.push_back(aten::select(tensor, 0, loop.iteration().item()));
  }
  const ValueList returned = call_graph(function, joined(arguments, captured));
  const Kinds kinds = kinds_of(returned);
  const ValueList outputs = pack(returned);
  std::vector<Shape> shapes;
  for (const Value output : outputs) shapes.push_back(output.shape());

  ValueList results = loop.finish(trip_count, none, loop.running(), outputs);
  for (size_t i = state.size(); i < results.size(); ++i) {
    results[i] = with_item_shape(results[i], length, shapes[i]);
  }
  return unpack(results, kinds);
}

}  // namespace

OPWEAVE_TRANSLATION(while_loop) {
  const ValueList initial = ctx.list("carried_inputs");
  const Kinds kinds = kinds_of(initial);
  const auto call = [&](const char* function, const ValueList& carried) {
    return call_graph(ctx.argument(function), joined(carried, ctx.list("additional_inputs")));
  };
  const Value starts = condition(call("cond_fn", initial).at(0));

  Loop loop(pack(initial), kinds);
  const ValueList next = call("body_fn", loop.carried());
  require(kinds_of(next) == kinds, "the body must return the kinds of value that it is given");
  const Value goes_on = condition(call("cond_fn", next).at(0));
  return unpack(loop.finish(none, starts, goes_on, pack(next)), kinds);
}

OPWEAVE_TRANSLATION(scan) {
  return scan(ctx.argument("combine_fn"), ctx.list("init"), ctx.list("xs"),
              ctx.list("additional_inputs"));
}

OPWEAVE_TRANSLATION(map) {
  return scan(ctx.argument("f"), {}, ctx.list("xs"), ctx.list("pos_args"));
}
