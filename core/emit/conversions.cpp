#include "core/emit/conversions.hpp"

#include <algorithm>

#include "core/build/promotion.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;
constexpr int64_t most_read_elements = 1 << 16;

TensorId cast(Emitter& emitter, TensorId tensor, DType dtype) {
  if (emitter.builder().type(tensor).dtype == dtype) return tensor;
  return emitter.emit("Cast", {tensor}, {{"to", static_cast<int64_t>(dtype)}});
}

TensorId reshape(Emitter& emitter, TensorId tensor, const Shape& shape) {
  if (emitter.builder().type(tensor).shape == shape) return tensor;
  return emitter.emit("Reshape", {tensor, emitter.builder().add_sizes(shape)});
}

TensorId constant_of(Emitter& emitter, const Values& numbers, bool is_vector, DType dtype) {
  std::vector<int64_t> shape(is_vector ? 1 : 0, std::ssize(numbers));
  std::vector<int64_t> ints;
  std::vector<double> reals;
  for (const Value& number : numbers) {
    if (number.kind() <= Kind::integer) ints.push_back(number.size().value());
    reals.push_back(number.number().real());
  }
  return emitter.builder().add_constant(
      ints.size() == reals.size() ? TensorData::from_ints(dtype, std::move(shape), ints)
                                  : TensorData::from_doubles(dtype, std::move(shape), reals));
}

TensorId from_condition(Emitter& emitter, Size condition) {
  Builder& builder = emitter.builder();
  Sizes& sizes = builder.sizes();
  if (sizes.negated_atom(condition) != nullptr)
    return emitter.emit("Not", {from_condition(emitter, sizes.negate(condition))});
  const Sizes::Atom* atom = sizes.lone_atom(condition);
  if (atom == nullptr || atom->operation < Sizes::Operation::less)
    return cast(emitter, builder.add_sizes({condition}, false), DType::boolean);
  return emitter.emit(
      atom->operation == Sizes::Operation::less ? "Less" : "Equal",
      {builder.add_sizes({atom->left}, false), builder.add_sizes({atom->right}, false)});
}

TensorId from_numbers(Emitter& emitter, const Values& numbers, bool is_vector, DType dtype) {
  if (!std::ranges::all_of(numbers, &Value::is_number)) {
    throw Declined(emitter.describe(is_vector ? numbers : numbers[0]) + " cannot be made a tensor");
  }
  if (std::ranges::all_of(numbers, &Value::is_constant_number))
    return constant_of(emitter, numbers, is_vector, dtype);
  if (std::ranges::count(numbers, Kind::integer, &Value::kind) == std::ssize(numbers))
    return cast(emitter, emitter.builder().add_sizes(mapped(numbers, &Value::size), is_vector),
                dtype);
  if (!is_vector) {
    const TensorId held = numbers[0].tensor();
    return cast(emitter, held != no_tensor ? held : from_condition(emitter, numbers[0].size()),
                dtype);
  }
  std::vector<TensorId> parts;
  for (const Value& number : numbers)
    parts.push_back(reshape(emitter, from_numbers(emitter, {number}, false, dtype), {1}));
  return emitter.emit("Concat", std::move(parts), {{"axis", int64_t{0}}});
}

Value to_complex(Emitter& emitter, const Value& value, DType part) {
  if (value.kind() == Kind::complex_tensor) {
    const TensorId real = cast(emitter, value.tensor(), part);
    return Value::complex_tensor(real, cast(emitter, value.imag_tensor(), part));
  }
  const TensorId real = to_tensor(emitter, value, part).tensor();
  const double imag = value.is_constant_number() ? value.number().imag() : 0;
  const TensorId fill = constant_of(emitter, {Value::floating(imag)}, false, part);
  if (value.is_number()) return Value::complex_tensor(real, fill);
  return Value::complex_tensor(real, emitter.emit("Expand", {fill, emitter.emit("Shape", {real})}));
}

// From here on, If can give an optional.
constexpr int first_opset_with_optionals = 16;

TensorId append_optional(Emitter& emitter, Type type, Node node) {
  if (emitter.model().opset < first_opset_with_optionals)
    throw Declined("an output that may be None, or whose rank depends on the run, needs opset 16");
  type.is_optional = true;
  node.op = "Optional";
  node.spelling = Spelling::exact;
  return emitter.append(std::move(node), {type}).front();
}

}  // namespace

Value to_tensor(Emitter& emitter, const Value& value, DType dtype) {
  if (dtype == DType::unknown) throw Declined("a tensor of unknown dtype is asked for");
  if (is_complex(dtype)) return to_complex(emitter, value, real_dtype(dtype));
  if (value.kind() == Kind::complex_tensor && dtype == DType::boolean) {
    const TensorId real = cast(emitter, value.tensor(), dtype);
    return emitter.emit("Or", {real, cast(emitter, value.imag_tensor(), dtype)});
  }
  if (value.is_tensor()) return cast(emitter, value.tensor(), dtype);
  if (value.kind() == Kind::string && dtype == DType::string) {
    const auto bytes = std::as_bytes(std::span(value.text()));
    return emitter.builder().add_constant(
        TensorData::from_bytes(dtype, {}, {bytes.begin(), bytes.end()}));
  }
  return from_numbers(emitter, value.is_list() ? value.items() : Values{value}, value.is_list(),
                      dtype);
}

Value contents_of(const Builder& builder, const Value& tensor) {
  if (tensor.kind() != Kind::tensor) return {};
  if (builder.is_pending(tensor.tensor())) return *builder.contents(tensor.tensor());
  const TensorData* data = builder.constant(tensor.tensor());
  if (data == nullptr || data->dtype == DType::string || data->element_count() > most_read_elements)
    return {};
  if (is_floating(data->dtype)) return mapped(data->to_doubles(), Value::floating);
  return data->dtype == DType::boolean ? mapped(data->to_ints(), Value::boolean)
                                       : mapped(data->to_ints(), Value::integer);
}

Value to_scalar(Emitter& emitter, const Value& tensor) {
  if (tensor.is_number()) return tensor;
  if (tensor.kind() != Kind::tensor)
    throw Declined(emitter.describe(tensor) + " cannot be made a real number");
  if (const Value known = contents_of(emitter.builder(), tensor);
      known.is_list() && known.items().size() == 1) {
    return known.items()[0];
  }
  Builder& builder = emitter.builder();
  const DType dtype = builder.type(tensor.tensor()).dtype;
  const TensorId element = reshape(emitter, tensor.tensor(), {});
  if (dtype == DType::boolean) return Value::held_in(Kind::boolean, element);
  if (is_floating(dtype))
    return Value::held_in(Kind::floating, cast(emitter, element, DType::float64));

  const TensorId whole = cast(emitter, element, DType::int64);
  if (const auto known = builder.contents(whole)) return known->front();
  const std::string key = "item " + std::to_string(static_cast<uint32_t>(whole));
  if (const auto* earlier = builder.recall(key)) return builder.contents(earlier->front())->front();
  const Size size = builder.sizes().unknown({});
  builder.add_source(size, {whole});
  builder.remember(key, {builder.add_sizes({size}, false)});
  return size;
}

Size to_size(Emitter& emitter, const Value& number) {
  if (number.kind() != Kind::integer && number.kind() != Kind::boolean)
    throw Declined("expected an int or a bool, not " + emitter.describe(number));
  if (number.tensor() == no_tensor) return number.size();
  const Size bit = to_scalar(emitter, cast(emitter, number.tensor(), DType::int64)).size();
  if (!bit.is_static()) emitter.builder().sizes().restrict(bit, {0, 1});
  return bit;
}

TensorId to_boundary(Emitter& emitter, const Value& value) {
  if (value.kind() == Kind::complex_number)
    return to_boundary(emitter, to_tensor(emitter, value, DType::complex128));
  if (value.kind() == Kind::complex_tensor) {
    const TensorId last = emitter.builder().add_sizes({-1});
    return emitter.emit("Concat",
                        {emitter.emit("Unsqueeze", {value.tensor(), last}),
                         emitter.emit("Unsqueeze", {value.imag_tensor(), last})},
                        {{"axis", int64_t{-1}}});
  }
  if (value.tensor() != no_tensor) return value.tensor();
  const DType dtype =
      value.kind() == Kind::string ? DType::string : dtype_of(value, emitter.model());
  if (dtype == DType::unknown || value.kind() == Kind::dtype)
    throw Declined(emitter.describe(value) + " cannot be made a tensor");
  return to_tensor(emitter, value, dtype).tensor();
}

Value unpack_complex(Emitter& emitter, TensorId pairs) {
  const auto part = [&](int64_t index) {
    return emitter.emit("Gather", {pairs, emitter.builder().add_sizes({index}, false)},
                        {{"axis", int64_t{-1}}});
  };
  const TensorId real = part(0);
  return Value::complex_tensor(real, part(1));
}

TensorId to_optional(Emitter& emitter, TensorId tensor) {
  return append_optional(emitter, emitter.builder().type(tensor), {.inputs = {tensor}});
}

TensorId to_optional(Emitter& emitter, const Value& value, const Value& is_present) {
  Builder& builder = emitter.builder();
  const TensorId tensor = to_boundary(emitter, value);
  const Type type = builder.type(tensor);
  builder.begin_subgraph();
  auto present = std::make_shared<Graph>(builder.end_graph({to_optional(emitter, tensor)}));
  builder.begin_subgraph();
  auto absent = std::make_shared<Graph>(
      builder.end_graph({append_optional(emitter, type, {.attributes = {{"type", type}}})}));
  return emitter.emit("If", {to_boundary(emitter, is_present)},
                      {{"else_branch", absent}, {"then_branch", present}});
}

}  // namespace opweave::core
