// Reading and changing weights, piece by piece.
#pragma once

#include <opweave/value.hpp>

namespace opweave {

struct Magnitude {
  /// Among the finite elements.
  double largest;
  bool is_finite;
  /// It comes from the model's parameters and buffers, and was not made by a translation.
  bool is_weight;
};

/// Of a floating constant, or of what is computed from weights alone; else nothing. It reads all
/// of the elements.
inline std::optional<Magnitude> magnitude(Value tensor) {
  const Value found = Value::from_handle(detail::host->magnitude(detail::call, tensor.handle()));
  if (found.is_none()) return std::nullopt;
  return Magnitude{found[0].to_double(), found[1].to_bool(), found[2].to_bool()};
}

/// A weight that `transform_weights` is to make.
struct NewWeight {
  DType dtype;
  Shape shape;
  /// What its name adds to that of the first source.
  const char* suffix = "";
};

/// The same indices of the first axis, of each source and each result of a transform. Elements are
/// contiguous, and types under 8 bits take a byte for each.
struct Rows {
  template <class T>
  const T* source(size_t position) const {
    return static_cast<const T*>(sources[position]);
  }
  template <class T>
  T* result(size_t position) const {
    return static_cast<T*>(results[position]);
  }

  int64_t count;
  const void* const* sources;
  void* const* results;
};

namespace detail {

template <class Kernel>
const char* run_kernel(const void* kernel, size_t count, const void* const* sources,
                       void* const* results) noexcept {
  thread_local std::string reason;
  try {
    (*static_cast<const Kernel*>(kernel))(Rows{static_cast<int64_t>(count), sources, results});
    return nullptr;
  } catch (const std::exception& error) {
    reason = error.what();
  } catch (...) {
    reason = "it threw something that is no std::exception";
  }
  return reason.c_str();
}

}  // namespace detail

/// Weights that `kernel(rows)` computes while the model is written, so that none is ever loaded
/// whole. `sources` are constants, or computed from weights alone. They and the results have one
/// size on their first axis.
///
/// The kernel is copied byte by byte, and runs on any thread after the translation has returned:
/// it may hold numbers, but no Value. With the same bytes (so leave no padding), sources and
/// results, the same weights come back, and a shared weight stays shared.
template <class Kernel>
ValueList transform_weights(const ValueList& sources, const std::vector<NewWeight>& results,
                            const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && alignof(Kernel) <= alignof(double));
  ValueList described;
  for (const NewWeight& each : results)
    described.emplace_back(ValueList{each.dtype, each.shape, each.suffix});
  return Value::from_handle(detail::host->transform(detail::call, Value(sources).handle(),
                                                    Value(described).handle(),
                                                    detail::run_kernel<Kernel>, &kernel,
                                                    std::is_empty_v<Kernel> ? 0 : sizeof kernel))
      .items();
}

}  // namespace opweave
