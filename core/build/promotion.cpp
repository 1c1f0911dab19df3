#include "core/build/promotion.hpp"

#include <array>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

int family(DType dtype) {
  if (is_complex(dtype)) return 4;
  if (is_floating(dtype)) return 3;
  if (is_integer(dtype)) return 2;
  return dtype == DType::boolean ? 1 : 0;
}

bool is_narrow_float(DType dtype) { return is_floating(dtype) && bit_width(dtype) < 16; }

DType promote(DType a, DType b) {
  if (a == b || b == DType::unknown) return a;
  if (a == DType::unknown) return b;
  if (is_narrow_float(a) || is_narrow_float(b)) {
    throw Declined(std::string("PyTorch does not promote ") + dtype_name(a) + " with " +
                   dtype_name(b));
  }
  if (is_complex(a) || is_complex(b)) return complex_dtype(promote(real_dtype(a), real_dtype(b)));
  if (family(a) != family(b)) return family(a) > family(b) ? a : b;
  if (is_half(a) && is_half(b)) return DType::float32;
  for (const DType dtype : {a, b, DType::int16, DType::int32}) {
    if (holds_exactly(dtype, a) && holds_exactly(dtype, b)) return dtype;
  }
  return DType::int64;
}

// `weaker` decides only if it is of a higher family.
DType combine(DType stronger, DType weaker) {
  if (family(weaker) <= family(stronger)) return stronger;
  return is_complex(weaker) && is_floating(stronger) ? complex_dtype(stronger) : weaker;
}

int precision(DType dtype) {
  if (dtype == DType::bfloat16) return 8;
  if (dtype == DType::float16) return 11;
  if (dtype == DType::float32) return 24;
  if (dtype == DType::float64) return 53;
  return is_integer(dtype) ? bit_width(dtype) - (is_unsigned(dtype) ? 0 : 1) : 0;
}

}  // namespace

bool holds_exactly(DType wide, DType narrow) {
  if (wide == narrow) return true;
  if (precision(wide) == 0) return false;
  if (narrow == DType::boolean) return true;
  if (is_floating(narrow))
    return is_floating(wide) && bit_width(wide) > std::max(bit_width(narrow), 16);
  return is_integer(narrow) && precision(wide) >= precision(narrow) &&
         (is_unsigned(narrow) || !is_unsigned(wide));
}

DType dtype_of(const Value& value, const Model& model) {
  using enum Value::Kind;
  switch (value.kind()) {
    case boolean:
      return DType::boolean;
    case integer:
      return DType::int64;
    case floating:
      return DType::float64;
    case complex_number:
      return DType::complex128;
    case dtype:
      return value.dtype();
    case complex_tensor:
      return complex_dtype(model[value.tensor()].type.dtype);
    default:
      return value.tensor() == no_tensor ? DType::unknown : model[value.tensor()].type.dtype;
  }
}

DType result_type(const Values& operands, const Model& model) {
  enum Tier : uint8_t { ranked, rank_zero, number, unranked };
  std::array<DType, 4> tiers{};
  for (const Value& operand : Value(operands).flattened()) {
    if (operand.is_none()) continue;
    DType dtype = dtype_of(operand, model);
    if (dtype == DType::unknown)
      throw Declined("an operand is no number, and no tensor of known dtype");
    Tier tier = number;
    if (operand.is_number()) {
      if (is_floating(dtype)) dtype = DType::float32;
      if (is_complex(dtype)) dtype = DType::complex64;
    } else if (operand.tensor() == no_tensor) {
      tier = ranked;
    } else {
      const std::optional<Shape>& shape = model[operand.tensor()].type.shape;
      tier = shape && shape->empty() ? rank_zero : ranked;
      if (!shape) tier = unranked;
    }
    tiers[tier] = promote(tiers[tier], dtype);
  }
  const auto with_unranked_as = [&](Tier tier) {
    auto all = tiers;
    all[tier] = promote(all[tier], all[unranked]);
    return combine(all[ranked], combine(all[rank_zero], all[number]));
  };
  const DType result = with_unranked_as(ranked);
  if (result != with_unranked_as(rank_zero))
    throw Declined("the result's dtype depends on a rank that is unknown");
  if (result == DType::unknown) throw Declined("there is no operand to take a dtype from");
  return result;
}

}  // namespace opweave::core
