// Lists whose length is known only at run time: sequences of tensors, and vectors of numbers.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

bool is_sequence(Value items) { return items.kind() == Kind::sequence; }

Size length_of(Value items) {
  return is_sequence(items) ? max(onnx::SequenceLength(items).item().to_size(), 0) : items.size(0);
}

Value joined(const ValueList& vectors) { return aten::cat(vectors, 0); }

}  // namespace

OPWEAVE_TRANSLATION(sequence) {
  const ValueList tensors = ctx.list("tensors");
  if (tensors.empty()) return onnx::SequenceEmpty("dtype"_a = ctx.argument("dtype"));
  return onnx::SequenceConstruct(tensors);
}

OPWEAVE_TRANSLATION(list_length) { return length_of(ctx.argument("items")); }

OPWEAVE_TRANSLATION(list_item) {
  const Value items = ctx.argument("items");
  const Value index = ctx.argument("index");
  return is_sequence(items) ? onnx::SequenceAt(items, index) : aten::select(items, 0, index).item();
}

OPWEAVE_TRANSLATION(list_insert) {
  const Value items = ctx.argument("items");
  const Value item = ctx.argument("item");
  if (!is_sequence(items)) {
    const Value one = Value(ValueList{item}).to(items.dtype());
    if (!ctx.has("index")) return joined({items, one});
    const Value index = ctx.argument("index");
    return joined({aten::slice(items, 0, none, index), one, aten::slice(items, 0, index)});
  }
  if (!ctx.has("index")) return onnx::SequenceInsert(items, item);
  const Size index = ctx.size("index");
  if (Value(index).is(0)) return onnx::SequenceInsert(items, item, index);
  // Python takes a position past either end as that end.
  const Size length = length_of(items);
  return onnx::SequenceInsert(items, item, max(min(index, length), -length));
}

OPWEAVE_TRANSLATION(list_erase) {
  const Value items = ctx.argument("items");
  const Size index = ctx.size("index");
  if (is_sequence(items)) return onnx::SequenceErase(items, index);
  const Size position = index % items.size(0);
  return joined({aten::slice(items, 0, 0, position), aten::slice(items, 0, position + 1)});
}

OPWEAVE_TRANSLATION(list_extend) {
  const Value items = ctx.argument("items");
  const Value source = ctx.argument("source");
  const Size start = ctx.size("start");
  const Size count = ctx.size("count");
  const Size step = ctx.size("step");
  if (!is_sequence(items)) {
    const Value positions = onnx::Range(start, start + count * step, step);
    return joined({items, onnx::Gather(source, positions)});
  }
  Subgraph body;
  const Size iteration = body.scalar_input(DType::int64).item().to_size();
  const Value running = body.scalar_input(DType::boolean);
  const Value so_far = body.input(items.dtype(), none, Kind::sequence);
  const Value next =
      onnx::SequenceInsert(so_far, onnx::SequenceAt(source, start + iteration * step));
  const Value graph = body.finish({running, next});
  return onnx::Loop(count, true, items, "body"_a = graph);
}

// A subgraph must compute its own outputs, and Identity takes no sequence before opset 14.
OPWEAVE_TRANSLATION(copy_sequence) {
  const Value items = ctx.argument("input");
  require(is_sequence(items), "it takes only a sequence");
  return onnx::SequenceErase(onnx::SequenceInsert(items, Value(0).to(items.dtype())));
}

OPWEAVE_TRANSLATION(join_sequence) {
  const Value tensors = ctx.argument("tensors");
  require(is_sequence(tensors), "it takes only a list whose length is known at run time");
  const bool stacks = ctx.name() == "stack";
  Shape shape = tensors.shape();
  if (stacks) shape.insert(shape.begin(), Size(0));
  const int64_t dim = ctx.integer("dim");
  const int64_t axis = dim < 0 ? dim + std::ssize(shape) : dim;
  require(axis >= 0 && axis < std::ssize(shape), "a dim is out of range");
  ValueList sizes(shape.begin() + (stacks ? 1 : 0), shape.end());
  if (!stacks) sizes.erase(sizes.begin() + axis);
  sizes.insert(sizes.begin() + axis, none);
  return onnx::ConcatFromSequence(tensors, "axis"_a = axis, "new_axis"_a = stacks ? 1 : 0)
      .with_type(tensors.dtype(), sizes);
}

OPWEAVE_TRANSLATION(split_to_sequence) {
  require(ctx.result_count() == 0, "it gives only a list whose length is known at run time");
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Shape shape = x.shape();
  ValueList sizes(shape.begin(), shape.end());
  if (ctx.name() == "unbind") {
    sizes.erase(sizes.begin() + axis);
    return onnx::SplitToSequence(x, "axis"_a = axis, "keepdims"_a = 0).with_type(x.dtype(), sizes);
  }
  const Size piece =
      ctx.name() == "chunk" ? ceil_divide(shape[axis], ctx.size("chunks")) : ctx.size("split_size");
  sizes[axis] = none;
  return onnx::SplitToSequence(x, piece, "axis"_a = axis).with_type(x.dtype(), sizes);
}
