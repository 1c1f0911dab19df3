// Constants, limits and casts that numerical formulas share.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <opweave/plugin.hpp>

namespace opweave::numeric {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double pi = std::numbers::pi;

/// As torch.finfo gives them.
struct FloatLimits {
  double epsilon;
  double smallest_normal;
  double largest;
};

inline FloatLimits limits(DType dtype) {
  switch (real_dtype(dtype)) {
    case DType::float16:
      return {0x1p-10, 0x1p-14, 0x1.ffcp15};
    case DType::bfloat16:
      return {0x1p-7, 0x1p-126, 0x1.fep127};
    case DType::float32:
      return {0x1p-23, 0x1p-126, 0x1.fffffep127};
    case DType::float64:
      return {0x1p-52, 0x1p-1022, std::numeric_limits<double>::max()};
    default:
      decline("expected a floating dtype of 16 bits or more");
  }
}

inline bool is_real_floating(Value x) { return is_floating(x.dtype()); }
inline bool is_complex(Value x) { return opweave::is_complex(x.dtype()); }
inline bool is_bool(Value x) { return x.dtype() == DType::boolean; }
/// Whether `x` needs guards for NaN and infinity.
inline bool may_hold_nan(Value x) { return is_real_floating(x) && !assumes_finite(); }

/// What PyTorch's floating functions make of `dtype`: float32 for integers and bools.
inline DType floating(DType dtype) {
  return is_floating(dtype) || opweave::is_complex(dtype) ? dtype : DType::float32;
}
/// The dtype that PyTorch's kernels compute in.
inline DType widened(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }
inline Value widen(Value x) { return x.to(widened(x.dtype())); }
/// A widened `x`, rounded to `dtype` and widened again. Runtimes may skip the rounding between
/// 16-bit nodes, which matters where the next step is not continuous.
inline Value rounded_to(DType dtype, Value x) { return is_half(dtype) ? widen(x.to(dtype)) : x; }
/// `x` in float64, or in complex128.
inline Value doubled(Value x) { return x.to(is_complex(x) ? DType::complex128 : DType::float64); }
inline Value conjugate(Value x) { return is_complex(x) ? make_complex(x.real(), -x.imag()) : x; }
/// Applies `move`, which takes only real tensors, to each part of `x`.
template <class Move>
Value by_parts(Value x, const Move& move) {
  return is_complex(x) ? make_complex(move(x.real()), move(x.imag())) : move(x);
}
/// The dtype of a sum or a product of `x`, unless the caller names one.
inline DType accumulated(Value x) {
  return is_real_floating(x) || is_complex(x) ? x.dtype() : DType::int64;
}

inline Value filled(const Shape& shape, Value number, DType dtype) {
  return aten::full(shape, number, "dtype"_a = dtype);
}
inline Value filled_like(Value like, Value number) {
  return filled(like.shape(), number, like.dtype());
}
/// The int64 vector from 0 up to `count`.
inline Value positions(Size count) { return aten::arange(count, "dtype"_a = DType::int64); }
/// A vector, shaped to run along `axis` of a tensor of `rank`.
inline Value along(Value vector, Axis axis, int64_t rank) {
  return axis + 1 >= rank ? vector : onnx::Unsqueeze(vector, iota(1, rank - axis));
}

inline bool known_empty(Value x) { return x.numel().is(0); }

/// A choice between two numbers, in the dtype of `like`.
inline Value choose(Value condition, Value yes, Value no, Value like) {
  return onnx::Where(condition, yes.to(like.dtype()), no.to(like.dtype()));
}

/// Horner's rule; the constant term comes first.
inline Value polynomial(Value x, const std::vector<double>& coefficients) {
  Value result = coefficients.back();
  for (size_t i = coefficients.size() - 1; i-- > 0;) result = result * x + coefficients[i];
  return result;
}

/// The shape that two shapes broadcast to.
inline Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  const size_t offset = a.size() - b.size();
  for (size_t i = 0; i < b.size(); ++i) {
    Size& size = a[offset + i];
    if (b[i].is(1) || known_equal(size, b[i])) continue;
    if (size.is(1) || b[i].is_static()) {
      size = b[i];
    } else if (!size.is_static()) {
      size = max(size, b[i]) * min(min(size, b[i]), 1);
    }
  }
  return a;
}

inline Shape joined(Shape head, const Shape& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}
/// The shape of `x` without its last `count` axes.
inline Shape leading(Value x, size_t count) {
  Shape shape = x.shape();
  require(shape.size() >= count, "a tensor has too few axes");
  shape.resize(shape.size() - count);
  return shape;
}

}  // namespace opweave::numeric
