// Calling ops: PyTorch's through the registry, ONNX's as nodes.
#pragma once

#include <initializer_list>
#include <opweave/value.hpp>

namespace opweave {

/// An argument of a call: a value, a braced list of values, or `"name"_a = value`.
struct Arg {
  template <std::convertible_to<Value> T>
  Arg(const T& given) : value(given) {}
  Arg(std::initializer_list<Value> items) : value(Value::list(items.begin(), items.end())) {}

  Value value;
  const char* name = nullptr;
};

/// The left side of `"name"_a = value`. The name must outlive the call.
struct Keyword {
  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  Arg operator=(Arg argument) const {
    argument.name = name;
    return argument;
  }
  const char* name;
};

constexpr Keyword operator""_a(const char* name, size_t /*length*/) { return {name}; }

namespace detail {
/// An argument that may be left out. Plain parameters, unlike a pack, accept braced lists.
struct Slot {
  struct Absent {};
  constexpr Slot(Absent /*tag*/) {}
  Slot(const Arg& argument) : handle(argument.value.handle()), name(argument.name) {}
  template <std::convertible_to<Value> T>
  Slot(const T& given) : handle(Value(given).handle()) {}
  Slot(std::initializer_list<Value> items) : Slot(Arg(items)) {}

  opweave_value handle = OPWEAVE_FAILED;
  const char* name = nullptr;
};
inline constexpr Slot absent{Slot::Absent{}};
}  // namespace detail

/// An op to call: `Op("aten::add")`, `Op("aten::add.Tensor")`, `Op("onnx::Add")` or, for a domain
/// in the plugin's manifest, `Op("com.acme::Swish")`. Several results come back as a list.
///
/// ONNX nodes are spelled as in opset 26, with attributes by name. A number given as an input takes
/// the type of the tensors it meets, a list of ints becomes an int64 vector, and a list is spread
/// where ONNX takes any number of inputs.
class Op {
 public:
  /// `name` must outlive the object.
  explicit constexpr Op(const char* name) : name_(name) {}

  /// The same node with `count` outputs, returned as a list.
  constexpr Op outputs(size_t count) const {
    Op op = *this;
    op.output_count_ = count;
    return op;
  }
  /// The same node, spelled for the opset being written.
  constexpr Op exact() const {
    Op op = *this;
    op.flags_ |= OPWEAVE_INVOKE_EXACT;
    return op;
  }

  using Slot = detail::Slot;
  Value operator()(const Slot& a = detail::absent, const Slot& b = detail::absent,
                   const Slot& c = detail::absent, const Slot& d = detail::absent,
                   const Slot& e = detail::absent, const Slot& f = detail::absent,
                   const Slot& g = detail::absent, const Slot& h = detail::absent,
                   const Slot& i = detail::absent, const Slot& j = detail::absent,
                   const Slot& k = detail::absent, const Slot& l = detail::absent) const {
    opweave_value handles[12];
    const char* names[12];
    size_t count = 0;
    for (const Slot* slot : {&a, &b, &c, &d, &e, &f, &g, &h, &i, &j, &k, &l}) {
      if (slot->handle == OPWEAVE_FAILED) break;
      handles[count] = slot->handle;
      names[count++] = slot->name;
    }
    return invoke(handles, names, count);
  }

  /// Calls with any number of arguments.
  Value apply(const std::vector<Arg>& arguments) const {
    std::vector<opweave_value> handles;
    std::vector<const char*> names;
    for (const Arg& argument : arguments) {
      handles.push_back(argument.value.handle());
      names.push_back(argument.name);
    }
    return invoke(handles.data(), names.data(), handles.size());
  }

 private:
  Value invoke(const opweave_value* handles, const char* const* names, size_t count) const {
    const opweave_invocation invocation{sizeof invocation, flags_, name_,        names,
                                        handles,           count,  output_count_};
    return Value::from_handle(detail::host->invoke(detail::call, &invocation));
  }

  const char* name_;
  uint32_t flags_ = 0;
  size_t output_count_ = 0;
};

// These mean what they do in Python: ATen's ops with PyTorch's promotion where a tensor takes part,
// and arithmetic on numbers otherwise. So `/` is true division; see Size for the other kind.
inline Value operator+(Value a, Value b) { return Op("+")(a, b); }
inline Value operator-(Value a, Value b) { return Op("-")(a, b); }
inline Value operator*(Value a, Value b) { return Op("*")(a, b); }
inline Value operator/(Value a, Value b) { return Op("/")(a, b); }
inline Value operator%(Value a, Value b) { return Op("%")(a, b); }
inline Value operator&(Value a, Value b) { return Op("&")(a, b); }
inline Value operator|(Value a, Value b) { return Op("|")(a, b); }
inline Value operator^(Value a, Value b) { return Op("^")(a, b); }
inline Value operator==(Value a, Value b) { return Op("==")(a, b); }
inline Value operator!=(Value a, Value b) { return Op("!=")(a, b); }
inline Value operator<(Value a, Value b) { return Op("<")(a, b); }
inline Value operator<=(Value a, Value b) { return Op("<=")(a, b); }
inline Value operator>(Value a, Value b) { return Op(">")(a, b); }
inline Value operator>=(Value a, Value b) { return Op(">=")(a, b); }
inline Value operator-(Value a) { return Op("-")(a); }
inline Value operator~(Value a) { return Op("~")(a); }

/// Runs `emit`, and gives nothing if it declines, so that a translation can try another way.
template <class Function>
std::optional<Value> attempt(const Function& emit) {
  try {
    return emit();
  } catch (const Declined&) {
    return std::nullopt;
  }
}

}  // namespace opweave
