#include "core/emit/expected.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/emit/conversions.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;

[[noreturn]] void mismatch(Emitter& emitter, const Value& result, const Expected& expected) {
  Sizes& sizes = emitter.builder().sizes();
  Type type = tensor_type(expected, sizes);
  type.dtype = expected.dtype;
  std::string wanted = format(type, sizes);
  if (expected.kind < Kind::tensor)
    wanted = expected.size ? sizes.format(*expected.size)
                           : "a number of type " + std::string(dtype_name(expected.dtype));
  throw Declined(fmt::format("its result is {}, but must be {}", emitter.describe(result), wanted));
}

// PyTorch takes every axis to be longer than 1, or else to be as short as the example's.
bool holds_for_short_axes(const Sizes& sizes, Size recorded, Size computed) {
  std::vector<uint32_t> symbols = sizes.symbols(recorded);
  for (const uint32_t id : sizes.symbols(computed)) {
    if (std::ranges::count(symbols, id) > 0) continue;
    // Where nothing else is known of a size, the record is all that there is.
    if (sizes.atom(id).origin != Sizes::Origin::input) return true;
    symbols.push_back(id);
  }
  // Each trial shortens one symbol, or all from that one on.
  for (size_t trial = 0; trial < symbols.size() * 8; ++trial) {
    const Sizes::Atom* first = &sizes.atom(symbols[trial / 8]);
    const auto length = static_cast<int64_t>(trial % 4);
    const auto assignment = [&](const Sizes::Atom& symbol) {
      const int64_t usual = symbol.hint.value_or(2);
      const bool changes = trial % 8 < 4 ? &symbol == first : &symbol >= first;
      return std::clamp(changes && (length < 2 || usual < 2) ? length : usual, symbol.range.lowest,
                        symbol.range.highest);
    };
    const auto ours = sizes.evaluate(computed, assignment);
    if (ours && *ours >= 0 && ours != sizes.evaluate(recorded, assignment).value_or(*ours))
      return false;
  }
  return true;
}

// The better of two spellings of one size, or nothing if they cannot be the same.
std::optional<Size> reconcile(Sizes& sizes, Size computed, Size expected, bool is_recorded) {
  if (computed == expected) return computed;
  const auto ours = sizes.hint(computed);
  const auto theirs = sizes.hint(expected);
  if (ours && theirs && *ours != *theirs) return std::nullopt;
  if (!computed.is_static())
    return !is_recorded || holds_for_short_axes(sizes, expected, computed) ? expected : computed;
  // The example's size must not be baked in.
  const auto is_input_size = [&](uint32_t id) {
    return sizes.atom(id).origin == Sizes::Origin::input;
  };
  const bool varies = std::ranges::all_of(sizes.terms(expected), [&](const Sizes::Term& term) {
    return std::ranges::all_of(term.atoms, is_input_size);
  });
  return varies && sizes.range(expected).lowest != sizes.range(expected).highest
             ? std::nullopt
             : std::optional(computed);
}

std::optional<Type> reconcile(Sizes& sizes, Type type, const Expected& expected) {
  const DType dtype = real_dtype(expected.dtype);
  if (type.dtype == DType::unknown) type.dtype = dtype;
  if (type.dtype != dtype && dtype != DType::unknown && !expected.is_dtype_a_default)
    return std::nullopt;
  if (!expected.shape) return type;
  if (!type.shape) type.shape = tensor_type(expected, sizes).shape;
  if (type.shape->size() != expected.shape->size()) return std::nullopt;
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    const std::optional<Size>& wanted = (*expected.shape)[axis];
    const std::optional<Size> size =
        wanted ? reconcile(sizes, (*type.shape)[axis], *wanted, expected.is_recorded)
               : (*type.shape)[axis];
    if (!size) return std::nullopt;
    (*type.shape)[axis] = *size;
  }
  return type;
}

// A node of another domain says nothing of its output, which is as it would cross a boundary.
Value adopt(Emitter& emitter, TensorId tensor, const Expected& expected) {
  Type type = tensor_type(expected, emitter.builder().sizes());
  if (expected.kind == Kind::complex_tensor && type.shape) type.shape->emplace_back(2);
  emitter.builder().set_type(tensor, std::move(type));
  if (expected.kind == Kind::complex_tensor) return unpack_complex(emitter, tensor);
  if (expected.kind == Kind::integer && expected.size) {
    emitter.builder().add_source(*expected.size, {tensor});
    return *expected.size;
  }
  return expected.kind < Kind::tensor ? to_scalar(emitter, tensor)
                                      : Value::held_in(expected.kind, tensor);
}

Value refine_one(Emitter& emitter, Value result, const Expected& expected) {
  if (expected.kind == Kind::none) return result;
  Builder& builder = emitter.builder();
  if (result.kind() == Kind::tensor && builder.type(result.tensor()) == Type{}) {
    result = adopt(emitter, result.tensor(), expected);
  }
  if (expected.is_unused) return result;
  const bool will_be_cast = expected.is_dtype_a_default && result.is_tensor();
  if (result.kind() != expected.kind && !will_be_cast) mismatch(emitter, result, expected);
  if (result.kind() == Kind::integer && expected.size) {
    const std::optional<Size> size =
        reconcile(builder.sizes(), result.size(), *expected.size, expected.is_recorded);
    if (!size) mismatch(emitter, result, expected);
    if (const Builder::Source* source = builder.source(result.size()))
      builder.add_source(*size, *source);
    return *size;
  }
  if (result.is_number()) return result;
  for (const TensorId id : {result.tensor(), result.imag_tensor()}) {
    if (id == no_tensor) continue;
    std::optional<Type> type = reconcile(builder.sizes(), builder.type(id), expected);
    if (!type) mismatch(emitter, result, expected);
    if (builder.is_computed_here(id) && *type != builder.type(id))
      builder.set_type(id, std::move(*type));
  }
  return result;
}

}  // namespace

Type tensor_type(const Expected& expected, Sizes& sizes) {
  Type type{.dtype = real_dtype(expected.dtype), .is_sequence = expected.kind == Kind::sequence};
  if (expected.kind != Kind::none && expected.kind < Kind::tensor) type.shape.emplace();
  if (!expected.shape) return type;
  type.shape.emplace();
  for (const std::optional<Size>& size : *expected.shape)
    type.shape->push_back(size ? *size : sizes.unknown());
  return type;
}

Expected expected_of(const Type& type) {
  Expected expected{.kind = type.is_sequence ? Kind::sequence : Kind::tensor, .dtype = type.dtype};
  if (is_complex(type.dtype)) expected.kind = Kind::complex_tensor;
  if (type.shape) expected.shape.emplace(type.shape->begin(), type.shape->end());
  return expected;
}

Expected expected_like(const Value& value, const Model& model) {
  if (!value.is_number() && value.tensor() == no_tensor) return {};
  Expected expected = value.is_number() ? Expected{} : expected_of(model[value.tensor()].type);
  expected.kind = value.kind();
  expected.dtype = dtype_of(value, model);
  return expected;
}

Value refine(Emitter& emitter, const Value& result, const std::vector<Expected>& expected) {
  if (const size_t count = result.flattened().size(); count != expected.size()) {
    throw Declined(fmt::format("it gives {} results, but must give {}", count, expected.size()));
  }
  auto next = expected.begin();
  return map_leaves(result, [&](const Value& leaf) { return refine_one(emitter, leaf, *next++); });
}

Value make_placeholder(Emitter& emitter, const Expected& expected, std::vector<TensorId>& tensors) {
  Builder& builder = emitter.builder();
  const Type type = tensor_type(expected, builder.sizes());
  const TensorId tensor = tensors.emplace_back(builder.add_tensor(type));
  if (expected.kind == Kind::complex_tensor)
    return Value::complex_tensor(tensor, tensors.emplace_back(builder.add_tensor(type)));
  if (expected.kind != Kind::integer)
    return Value::held_in(expected.kind == Kind::none ? Kind::tensor : expected.kind, tensor);
  // A new symbol makes whatever uses this int depend on the tensor.
  const Size size =
      builder.sizes().unknown(expected.size ? builder.sizes().range(*expected.size) : Range{});
  builder.add_source(size, {tensor});
  return size;
}

}  // namespace opweave::core
