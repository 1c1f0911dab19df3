// What a translation is given, and what it returns.
#pragma once

#include <opweave/op.hpp>
#include <string_view>

namespace opweave {

/// A value, or several as `{values, indices}` or a ValueList.
struct Result {
  template <std::convertible_to<Value> T>
  Result(const T& given) : value(given) {}
  Result(std::initializer_list<Value> items) : value(Value::list(items.begin(), items.end())) {}

  Value value;
};

/// One use of an op. Arguments go by their names in the signature, with defaults filled in.
class Context {
 public:
  explicit Context(const opweave_call& call) : call_(call) {}

  /// Such as "aten::add.Tensor".
  std::string_view op() const { return call_.op; }
  /// The op without its namespace and overload, such as "add".
  std::string_view name() const {
    const std::string_view local = op().substr(op().rfind(':') + 1);
    return local.substr(0, local.find('.'));
  }
  /// The ONNX opset being written.
  int opset() const { return call_.opset; }
  /// How many results the caller awaits, with lists counted by their items; 0 if unknown.
  size_t result_count() const { return call_.result_count; }

  /// Whether the user vouches that no tensor holds a NaN or an infinity.
  bool assumes_finite() const { return (call_.flags & OPWEAVE_CALL_FINITE) != 0; }

  /// An option of the pass that this row belongs to.
  Value option(const char* name) const {
    return Value::from_handle(detail::host->option(&call_, name));
  }

  /// Whether this overload has such an argument, and it is not None.
  bool has(std::string_view name) const { return !optional(name).is_none(); }
  /// The argument, or None if this overload has none of that name.
  Value optional(std::string_view name) const { return find(name).value_or(none); }
  Value argument(std::string_view name) const {
    const std::optional<Value> found = find(name);
    if (!found) opweave::decline("there is no argument '" + std::string(name) + "'");
    return *found;
  }
  Value argument(size_t position) const {
    require(position < call_.argument_count, "there are too few arguments");
    return Value::from_handle(call_.arguments[position]);
  }
  /// All arguments, ready for `Op::apply`: by position where they may be, the rest by name.
  std::vector<Arg> arguments() const {
    std::vector<Arg> all;
    for (size_t i = 0; i < call_.argument_count; ++i) {
      all.emplace_back(argument(i));
      if (i >= call_.positional_count) all.back().name = call_.names[i];
    }
    return all;
  }
  std::string_view argument_name(size_t position) const {
    require(position < call_.argument_count, "there are too few arguments");
    return call_.names[position];
  }

  /// A tensor. A number passed in its place becomes one of rank 0, as torch.tensor makes it.
  Value tensor(std::string_view name) const {
    const Value value = argument(name);
    return value.is_number() ? value.to(result_type({value})) : value;
  }
  /// A number, constant or not.
  Value scalar(std::string_view name) const {
    const Value value = argument(name);
    if (!value.is_number()) opweave::decline("'" + std::string(name) + "' must be a number");
    return value;
  }
  ValueList list(std::string_view name) const { return argument(name).items(); }
  /// An int, constant or not.
  Size size(std::string_view name) const { return argument(name).to_size(); }
  Shape sizes(std::string_view name) const { return argument(name).to_sizes(); }

  // These decline, naming the argument, unless it is a constant.
  bool boolean(std::string_view name) const { return constant(name).to_bool(); }
  int64_t integer(std::string_view name) const { return constant(name).to_int(); }
  double floating(std::string_view name) const { return constant(name).to_double(); }
  Ints integers(std::string_view name) const { return constant(name).to_ints(); }
  std::string string(std::string_view name) const { return argument(name).to_string(); }
  /// A dtype argument, or `otherwise` where it is None or absent.
  DType dtype(std::string_view name, DType otherwise) const {
    return has(name) ? argument(name).dtype() : otherwise;
  }
  /// A `dim` argument as an axis of `tensor`.
  Axis axis(std::string_view name, Value tensor) const { return tensor.axis(integer(name)); }
  /// A list of dims, or a lone one, as axes of `tensor`.
  Ints axes(std::string_view name, Value tensor) const {
    Ints dims = argument(name).is_list() ? integers(name) : Ints{integer(name)};
    for (int64_t& dim : dims) dim = tensor.axis(dim);
    return dims;
  }

  /// Gives up on this op. Say only why; the host adds the op, its source line and its arguments.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
  [[noreturn]] Result decline(const std::string& reason) const { opweave::decline(reason); }
  void warn(const std::string& message) const { detail::host->warn(&call_, message.c_str()); }

 private:
  std::optional<Value> find(std::string_view name) const {
    for (size_t i = 0; i < call_.argument_count; ++i) {
      if (name == call_.names[i]) return argument(i);
    }
    return std::nullopt;
  }
  Value constant(std::string_view name) const {
    const Value value = argument(name);
    if (!value.is_constant()) {
      opweave::decline("'" + std::string(name) + "' must not depend on run-time sizes or data");
    }
    return value;
  }

  const opweave_call& call_;
};

}  // namespace opweave
