#include "tensors.hpp"

namespace opweave::compat {

Shape sizes_in(Value tensor) {
  if (tensor.is_list()) return tensor.to_sizes();
  if (const Value known = tensor.contents(); !known.is_none()) return known.to_sizes();
  if (tensor.rank() == 0) return {tensor.item().to_size()};
  Shape sizes;
  for (const int64_t i : iota(0, tensor.size(0).require_static("the length of a list of sizes"))) {
    sizes.push_back(gather(tensor, Value(i).to(DType::int64), 0).item().to_size());
  }
  return sizes;
}

Value constants_in(Value tensor, const char* what) {
  const Value known = tensor.contents();
  bool constant = !known.is_none();
  for (const Value item : constant ? known.items() : ValueList{}) constant &= item.is_constant();
  if (!constant) decline(std::string(what) + " must be constant at this opset");
  return known;
}

Value known_number(Value tensor) {
  if (!tensor.is_constant() || !tensor.numel().is(1)) return none;
  const Value known = tensor.contents();
  return known.is_none() ? none : known[0];
}

Ints axes_in(Value axes, int64_t rank) {
  if (axes.is_none()) return iota(0, rank);
  Ints result = (axes.is_list() ? axes : constants_in(axes, "the axes")).to_ints();
  for (Axis& axis : result) axis += axis < 0 ? rank : 0;
  return result;
}

bool contains(const Ints& items, int64_t item) {
  bool found = false;
  for (const int64_t each : items) found |= each == item;
  return found;
}

Value reshape(Value x, const Shape& shape) { return onnx::Reshape(x, shape, "allowzero"_a = 1); }
Value unsqueeze(Value x, const Ints& axes) { return axes.empty() ? x : onnx::Unsqueeze(x, axes); }
Value squeeze(Value x, const Ints& axes) { return axes.empty() ? x : onnx::Squeeze(x, axes); }

Value transpose(Value x, const Ints& order) {
  return order == iota(0, x.rank()) ? x : onnx::Transpose(x, "perm"_a = order);
}

Value move_axis(Value x, Axis from, Axis to) {
  Ints order = iota(0, x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Value flatten_to_end(Value x, const Ints& axes) {
  Ints order;
  Shape shape;
  for (const Axis axis : iota(0, x.rank())) {
    if (contains(axes, axis)) continue;
    order.push_back(axis);
    shape.push_back(x.size(axis));
  }
  shape.emplace_back(1);
  for (const Axis axis : axes) {
    order.push_back(axis);
    shape.back() = shape.back() * x.size(axis);
  }
  return reshape(transpose(x, order), shape);
}

Value slice(Value x, Axis axis, Size begin, Size end) {
  return onnx::Slice(x, Shape{begin}, Shape{end}, Ints{x.axis(axis)});
}

Value concat(const ValueList& parts, Axis axis) {
  return parts.size() == 1 ? parts[0] : Concat(parts, "axis"_a = parts[0].axis(axis));
}

Value gather(Value x, Value indices, Axis axis) {
  return Gather(x, indices, "axis"_a = x.axis(axis));
}

Value sum(Value x, const Ints& axes, bool keep) {
  return axes.empty() ? x : onnx::ReduceSum(x, axes, "keepdims"_a = keep ? 1 : 0);
}

Value pad(Value x, Axis axis, Size before, Size after, Value fill) {
  if (before.is(0) && after.is(0)) return x;
  Shape pads(2 * x.rank(), 0);
  pads[x.axis(axis)] = before;
  pads[x.axis(axis) + x.rank()] = after;
  return fill.is(0) ? onnx::Pad(x, pads) : onnx::Pad(x, pads, fill.to(x.dtype()));
}

Value filled(const Shape& shape, Value number, DType dtype) {
  return shape.empty() ? number.to(dtype) : Expand(number.to(dtype), shape);
}

Shape broadcast_shape(const ValueList& tensors) {
  Shape shape;
  for (const Value tensor : tensors) {
    const Shape own = tensor.shape();
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    for (size_t axis = 0; axis < own.size(); ++axis) {
      Size& size = shape[shape.size() - own.size() + axis];
      const Size other = own[axis];
      if (other.is(1) || size.lowest() > 1 || known_equal(size, other)) continue;
      // The larger one, unless either is 0.
      size = size.is(1) || other.lowest() > 1 ? other : max(size, other) * min(min(size, other), 1);
    }
  }
  return shape;
}

Value positions(Size count, DType dtype) {
  const auto scalar = [](Value number) { return number.to(DType::int64); };
  return onnx::Range(scalar(0), scalar(count), scalar(1)).with_shape({count}).to(dtype);
}

Value column(Value vector, int64_t count) {
  return unsqueeze(vector, iota(vector.rank(), vector.rank() + count));
}

Value element_numbers(const Shape& shape) {
  const auto rank = static_cast<int64_t>(shape.size());
  Value numbers;
  for (const Axis axis : iota(0, rank)) {
    const Value part = Mul(positions(shape[axis]), product(shape, axis + 1));
    const Value placed = column(part, rank - axis - 1);
    numbers = numbers.is_none() ? placed : Add(numbers, placed);
  }
  return numbers.value_or(Value(0).to(DType::int64));
}

Value from_start(Value indices, Value size) {
  const Value wide = indices.to(DType::int64);
  // Opsets 7 and 8 compare only floats, and no cast changes a sign.
  const Value negative = Less(wide.to(any_float()), 0).to(DType::int64);
  return Add(wide, Mul(negative, size));
}

Value extreme(DType dtype, bool greatest) {
  if (is_floating(dtype)) return greatest ? infinity : -infinity;
  if (dtype == DType::boolean) return greatest;
  require(dtype != DType::uint64, "the range of uint64 does not fit an int");
  const int64_t top = INT64_MAX >> (64 - bit_width(dtype) - (is_unsigned(dtype) ? 1 : 0));
  if (greatest) return top;
  return is_unsigned(dtype) ? 0 : -top - 1;
}

}  // namespace opweave::compat
