// What ops take and give while a program is lowered.
#pragma once

#include <opweave/plugin.h>

#include <complex>

#include "core/graph/model.hpp"

namespace opweave::core {

class Value;
using Values = std::vector<Value>;
/// Lowers a piece of the program on the given arguments, into whichever graph is being built.
using Closure = std::function<Values(const Values&)>;

/// Immutable, and cheap to copy. Each accessor is only for the kinds that it names.
class Value {
 public:
  enum class Kind : uint8_t {
    none = OPWEAVE_KIND_NONE,
    boolean = OPWEAVE_KIND_BOOL,
    integer = OPWEAVE_KIND_INT,
    floating = OPWEAVE_KIND_FLOAT,
    complex_number = OPWEAVE_KIND_COMPLEX_NUMBER,
    string = OPWEAVE_KIND_STRING,
    dtype = OPWEAVE_KIND_DTYPE,
    list = OPWEAVE_KIND_LIST,
    tensor = OPWEAVE_KIND_TENSOR,
    complex_tensor = OPWEAVE_KIND_COMPLEX_TENSOR,
    sequence = OPWEAVE_KIND_SEQUENCE,
    graph = OPWEAVE_KIND_GRAPH,
    subgraph = OPWEAVE_KIND_SUBGRAPH,
  };

  Value() = default;
  Value(Size size) : kind_(Kind::integer), size_(size) {}
  Value(TensorId tensor) : kind_(Kind::tensor), tensor_(tensor) {}
  Value(DType dtype) : kind_(Kind::dtype), size_(static_cast<int64_t>(dtype)) {}
  Value(Values items) : Value(Kind::list, std::make_shared<const Values>(std::move(items))) {}
  Value(const Shape& sizes) : Value(Values(sizes.begin(), sizes.end())) {}

  static Value boolean(bool value) { return condition(value ? 1 : 0); }
  /// A bool that follows from sizes; see `Sizes::less`.
  static Value condition(Size holds) { return Value(holds).as(Kind::boolean); }
  static Value integer(int64_t value) { return Size(value); }
  static Value floating(double value) { return complex_number(value).as(Kind::floating); }
  static Value complex_number(std::complex<double> value);
  static Value string(std::string text);
  static Value complex_tensor(TensorId real, TensorId imag);
  /// A sequence; or a bool or float that depends on data, held in a tensor of rank 0.
  static Value held_in(Kind kind, TensorId tensor) { return Value(tensor).as(kind); }
  static Value graph(Closure closure);
  static Value subgraph(std::shared_ptr<Graph> graph) { return {Kind::subgraph, std::move(graph)}; }

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::none; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_tensor() const { return kind_ == Kind::tensor || kind_ == Kind::complex_tensor; }
  bool is_number() const { return kind_ >= Kind::boolean && kind_ <= Kind::complex_number; }
  bool is_constant_number() const {
    return is_number() && tensor_ == no_tensor && size_.is_static();
  }
  bool is_constant_int() const { return kind_ == Kind::integer && size_.is_static(); }

  /// Of an int, or of a bool that no tensor holds.
  Size size() const { return size_; }
  /// Of a constant number.
  std::complex<double> number() const;
  DType dtype() const { return static_cast<DType>(size_.value()); }
  const std::string& text() const { return *static_cast<const std::string*>(payload_.get()); }
  const Values& items() const { return *static_cast<const Values*>(payload_.get()); }
  /// What holds a tensor, its real part, a sequence or a run-time bool or float; else `no_tensor`.
  TensorId tensor() const { return tensor_; }
  TensorId imag_tensor() const { return imag_tensor_; }
  const Closure& closure() const { return *static_cast<const Closure*>(payload_.get()); }
  std::shared_ptr<Graph> finished_graph() const;

  /// Whether both are known to be the same. Numbers compare across kinds, as in Python.
  bool same_as(const Value& other) const;
  /// The items of nested lists in order, or the value itself.
  Values flattened() const;

 private:
  Value(Kind kind, std::shared_ptr<const void> payload)
      : kind_(kind), payload_(std::move(payload)) {}
  Value as(Kind kind) && {
    kind_ = kind;
    return std::move(*this);
  }

  Kind kind_ = Kind::none;
  TensorId tensor_ = no_tensor;
  TensorId imag_tensor_ = no_tensor;
  Size size_;
  std::complex<double> number_;
  std::shared_ptr<const void> payload_;
};

/// The same lists, with each other value in them changed.
template <class Change>
Value map_leaves(const Value& value, const Change& change) {
  if (!value.is_list()) return change(value);
  return mapped(value.items(), [&](const Value& item) { return map_leaves(item, change); });
}

/// A tensor or a sequence, as its type says; None for `no_tensor`.
Value value_in(const Model& model, TensorId id);

/// The only value, or else a list of all.
inline Value one_or_list(const Values& values) { return values.size() == 1 ? values[0] : values; }

/// As messages show it: "float32[batch, 4]", "[1, 2]", "'tanh'".
std::string format(const Value& value, const Model& model);

}  // namespace opweave::core
