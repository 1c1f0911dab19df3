// The values that translations take, compute with and return.
#pragma once

#include <opweave/dtype.hpp>
#include <opweave/size.hpp>
#include <type_traits>

namespace opweave {

/// See the OPWEAVE_KIND_ constants in plugin.h.
enum class Kind : uint8_t {
  none,
  boolean,
  integer,
  floating,
  complex_number,
  string,
  dtype,
  list,
  tensor,
  complex_tensor,
  sequence,
  graph,
  subgraph,
};

/// A position among a tensor's axes, counted from 0.
using Axis = int64_t;
using Ints = std::vector<int64_t>;

class Value;
using ValueList = std::vector<Value>;

/// A handle to an immutable value of any kind; cheap to copy. C++ numbers, strings, dtypes, sizes
/// and vectors of them convert to it. Asking for what it is not, or for what is not known while
/// converting, declines the translation.
class Value {
 public:
  /// None.
  constexpr Value() = default;
  template <std::integral T>
  Value(T number)
      : handle_(detail::integer(std::is_same_v<T, bool> ? OPWEAVE_KIND_BOOL : OPWEAVE_KIND_INT,
                                static_cast<int64_t>(number))) {}
  template <std::floating_point T>
  Value(T number) : Value(number_of_kind(OPWEAVE_KIND_FLOAT, static_cast<double>(number), 0)) {}
  Value(Size size) : handle_(size.handle()) {}
  Value(const char* text) {
    opweave_info info{};
    info.kind = OPWEAVE_KIND_STRING;
    info.text = text;
    handle_ = detail::literal(info);
  }
  Value(const std::string& text) : Value(text.c_str()) {}
  Value(DType dtype) {
    opweave_info info{};
    info.kind = OPWEAVE_KIND_DTYPE;
    info.dtype = static_cast<opweave_dtype>(dtype);
    handle_ = detail::literal(info);
  }
  template <class T>
  Value(const std::vector<T>& items) : Value(list(items.begin(), items.end())) {}

  static Value complex_number(double real, double imag) {
    return number_of_kind(OPWEAVE_KIND_COMPLEX_NUMBER, real, imag);
  }
  template <class Iterator>
  static Value list(Iterator first, Iterator last) {
    std::vector<opweave_value> handles;
    for (; first != last; ++first) handles.push_back(Value(*first).handle());
    return from_handle(detail::host->make_list(detail::call, handles.data(), handles.size()));
  }
  static Value from_handle(opweave_value handle) {
    Value value;
    value.handle_ = detail::checked(handle);
    return value;
  }
  opweave_value handle() const { return handle_; }

  Kind kind() const { return static_cast<Kind>(info().kind); }
  bool is_none() const { return handle_ == OPWEAVE_NONE; }
  bool is_list() const { return kind() == Kind::list; }
  /// True of real and complex tensors.
  bool is_tensor() const { return kind() == Kind::tensor || kind() == Kind::complex_tensor; }
  /// True of Python's numbers, constant or not.
  bool is_number() const { return kind() >= Kind::boolean && kind() <= Kind::complex_number; }
  /// Whether a number's value, or a tensor's contents, are known while converting.
  bool is_constant() const { return info().is_constant != 0; }
  /// Whether this is a constant number equal to `number`.
  bool is(double number) const {
    return is_number() && is_constant() && info().real == number && info().imag == 0;
  }
  Value value_or(Value other) const { return is_none() ? other : *this; }

  // Constants.
  bool to_bool() const { return to_double() != 0; }
  int64_t to_int() const {
    if (kind() == Kind::boolean) return to_bool() ? 1 : 0;
    return to_size().require_static("an int argument");
  }
  double to_double() const {
    require(is_number() && kind() != Kind::complex_number, "expected a real number");
    require(is_constant(), "a number that is known only at run time must be a constant here");
    return info().real;
  }
  std::string to_string() const {
    require(kind() == Kind::string, "expected a string");
    return info().text;
  }
  /// An int, constant or not.
  Size to_size() const { return Size::from_handle(handle_); }

  // Lists.
  int64_t length() const {
    require(is_list(), "expected a list of known length");
    return info().length;
  }
  /// Negative positions count from the end.
  Value operator[](int64_t position) const {
    return part(position < 0 ? position + length() : position);
  }
  ValueList items() const { return collect(&Value::itself); }
  Ints to_ints() const { return collect(&Value::to_int); }
  std::vector<double> to_doubles() const { return collect(&Value::to_double); }
  Shape to_sizes() const { return collect(&Value::to_size); }

  // Tensors.
  /// The type of a tensor's elements or of a number, or the dtype that this value is.
  DType dtype() const {
    const auto dtype = static_cast<DType>(info().dtype);
    require(dtype != DType::unknown, "the dtype of a value is unknown");
    return dtype;
  }
  bool has_rank() const { return info().length >= 0; }
  int64_t rank() const {
    if (is_number()) return 0;
    require(!is_list() && has_rank(), "the rank of a tensor is unknown");
    return info().length;
  }
  /// Wraps a negative `dim`. As in PyTorch, rank 0 takes 0 and -1.
  Axis axis(int64_t dim) const {
    const int64_t count = rank() > 0 ? rank() : 1;
    require(dim >= -count && dim < count, "a dim is out of range");
    return dim < 0 ? dim + count : dim;
  }
  Shape shape() const { return sizes().to_sizes(); }
  Size size(int64_t dim) const { return rank() == 0 ? Size(1) : sizes()[axis(dim)].to_size(); }
  std::optional<int64_t> static_size(int64_t dim) const { return size(dim).static_value(); }
  Size numel() const { return product(shape()); }
  /// A small tensor's elements as a flat list of numbers, or None if they are not known.
  Value contents() const { return from_handle(detail::host->contents(detail::call, handle_)); }

  /// A tensor of `dtype`, from a tensor, a number or a flat list of numbers.
  Value to(DType dtype) const {
    return from_handle(
        detail::host->to_tensor(detail::call, handle_, static_cast<opweave_dtype>(dtype)));
  }
  /// The number in a tensor of one element.
  Value item() const { return from_handle(detail::host->to_scalar(detail::call, handle_)); }

  /// The parts of a complex tensor or number. A real tensor is its own real part.
  Value real() const {
    if (kind() == Kind::complex_number) return info().real;
    return kind() == Kind::complex_tensor ? part(0) : *this;
  }
  Value imag() const { return kind() == Kind::complex_number ? Value(info().imag) : part(1); }

  /// States a result's type where the host cannot infer it. `shape` is a list of ints, with None
  /// for a size known only at run time.
  Value with_type(DType dtype, Value shape) const {
    return from_handle(detail::host->state_type(detail::call, handle_,
                                                static_cast<opweave_dtype>(dtype), shape.handle_));
  }
  Value with_shape(const Shape& shape) const { return with_type(DType::unknown, shape); }
  Value with_type_of(Value other) const {
    return with_type(other.dtype(), other.has_rank() ? other.sizes() : Value());
  }

 private:
  static Value number_of_kind(int32_t kind, double real, double imag) {
    opweave_info info{};
    info.kind = kind;
    info.real = real;
    info.imag = imag;
    return from_handle(detail::literal(info));
  }
  opweave_info info() const { return detail::describe(handle_); }
  Value itself() const { return *this; }
  Value sizes() const { return from_handle(detail::host->shape(detail::call, handle_)); }
  Value part(int64_t index) const {
    return from_handle(detail::host->item(detail::call, handle_, static_cast<size_t>(index)));
  }
  template <class T>
  std::vector<T> collect(T (Value::*convert)() const) const {
    std::vector<T> result;
    for (int64_t i = 0, count = length(); i < count; ++i) result.push_back((part(i).*convert)());
    return result;
  }

  opweave_value handle_ = OPWEAVE_NONE;
};

inline constexpr Value none;

/// A complex tensor from two real ones of one type and shape.
inline Value make_complex(Value real, Value imag) {
  return Value::from_handle(detail::host->make_complex(detail::call, real.handle(), imag.handle()));
}

/// A constant tensor from contiguous elements that already have the layout of `dtype`.
inline Value make_constant(DType dtype, const Ints& shape, const void* elements) {
  return Value::from_handle(detail::host->make_constant(
      detail::call, static_cast<opweave_dtype>(dtype), shape.data(), shape.size(), elements));
}

/// The dtype that PyTorch promotes these tensors and numbers to. None is skipped.
inline DType result_type(const ValueList& operands) {
  return Value::from_handle(detail::host->result_type(detail::call, Value(operands).handle()))
      .dtype();
}

/// `tensor` behind a check that stops the model wherever `condition`, such as `x.size(0) > 0`, is
/// false. It is for where PyTorch has an answer and the graph would give another; `reason` tells
/// the user why. What can be proved costs no node. With None for `tensor`, only the outputs wait.
inline Value assuming(Value tensor, Value condition, const std::string& reason) {
  return Value::from_handle(
      detail::host->assume(detail::call, tensor.handle(), condition.handle(), reason.c_str()));
}

/// As `Context::assumes_finite`, for helpers that are given no context.
inline bool assumes_finite() { return (detail::call->flags & OPWEAVE_CALL_FINITE) != 0; }

/// Whether the target has float16 but no float32, so that there is nothing to widen a half to.
inline bool is_half_only() { return (detail::call->flags & OPWEAVE_CALL_HALF_ONLY) != 0; }

/// The ints from `begin` up to `end`.
inline Ints iota(int64_t begin, int64_t end) {
  Ints result;
  for (int64_t i = begin; i < end; ++i) result.push_back(i);
  return result;
}

}  // namespace opweave
