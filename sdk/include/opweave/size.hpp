// Integers that may be known only at run time.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <opweave/host.hpp>
#include <vector>

namespace opweave {

/// A size, an index or any other Python int. Arithmetic on it is symbolic: it folds where it can,
/// and emits nodes only for results that are needed at run time.
class Size {
 public:
  Size() = default;
  template <std::integral T>
  Size(T value) : lowest_(static_cast<int64_t>(value)), highest_(lowest_) {}

  static Size from_handle(opweave_value handle) {
    const opweave_info info = detail::describe(detail::checked(handle));
    require(info.kind == OPWEAVE_KIND_INT, "expected an int");
    Size size;
    size.handle_ = handle;
    size.lowest_ = info.lowest;
    size.highest_ = info.highest;
    return size;
  }
  opweave_value handle() const {
    return handle_ != OPWEAVE_FAILED ? handle_ : detail::integer(OPWEAVE_KIND_INT, lowest_);
  }

  bool is_static() const { return lowest_ == highest_; }
  /// Whether this is known to be `value`. False does not mean that it differs.
  bool is(int64_t value) const { return is_static() && lowest_ == value; }
  std::optional<int64_t> static_value() const {
    return is_static() ? std::optional(lowest_) : std::nullopt;
  }
  /// The value; declines with "`what` must be static" if it is known only at run time.
  int64_t require_static(const char* what) const {
    if (!is_static()) decline(std::string(what) + " must be static");
    return lowest_;
  }
  /// Bounds on the value at run time.
  int64_t lowest() const { return lowest_; }
  int64_t highest() const { return highest_; }

 private:
  opweave_value handle_ = OPWEAVE_FAILED;
  int64_t lowest_ = 0;
  int64_t highest_ = 0;
};

using Shape = std::vector<Size>;

namespace detail {
inline Size compute(int32_t operation, Size left, Size right) {
  return Size::from_handle(host->size_arithmetic(call, operation, left.handle(), right.handle()));
}
}  // namespace detail

inline Size operator+(Size a, Size b) { return detail::compute(OPWEAVE_SIZE_ADD, a, b); }
inline Size operator-(Size a, Size b) { return detail::compute(OPWEAVE_SIZE_SUBTRACT, a, b); }
inline Size operator-(Size a) { return Size(0) - a; }
inline Size operator*(Size a, Size b) { return detail::compute(OPWEAVE_SIZE_MULTIPLY, a, b); }
/// Rounds down, as Python's `//` does.
inline Size operator/(Size a, Size b) { return detail::compute(OPWEAVE_SIZE_FLOOR_DIVIDE, a, b); }
/// Takes the divisor's sign, as in Python.
inline Size operator%(Size a, Size b) { return detail::compute(OPWEAVE_SIZE_MODULO, a, b); }
inline Size min(Size a, Size b) { return detail::compute(OPWEAVE_SIZE_MIN, a, b); }
inline Size max(Size a, Size b) { return detail::compute(OPWEAVE_SIZE_MAX, a, b); }
inline Size ceil_divide(Size a, Size b) { return -(-a / b); }

// These say what can be proved while converting. `a < b` itself is a run-time bool.
inline bool known_less_equal(Size a, Size b) {
  if (a.highest() <= b.lowest()) return true;
  return !a.is_static() && !b.is_static() && (b - a).lowest() >= 0;
}
inline bool known_less(Size a, Size b) {
  if (a.highest() < b.lowest()) return true;
  return !a.is_static() && !b.is_static() && (b - a).lowest() > 0;
}
inline bool known_equal(Size a, Size b) { return known_less_equal(a, b) && known_less_equal(b, a); }

/// The product of `shape[begin:end]`.
inline Size product(const Shape& shape, size_t begin = 0, size_t end = SIZE_MAX) {
  Size result = 1;
  for (size_t axis = begin; axis < end && axis < shape.size(); ++axis)
    result = result * shape[axis];
  return result;
}

}  // namespace opweave
