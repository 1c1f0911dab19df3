// Emits the node that a row was called for again, with other arguments.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave::compress {

class Node {
 public:
  explicit Node(const Context& ctx) : ctx_(ctx), arguments_(ctx.arguments()) {}

  Node& set(std::string_view name, Value value) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (ctx_.argument_name(i) == name) arguments_[i].value = value;
    }
    return *this;
  }

  /// Replaces each tensor, also within a list, by `change(name, tensor)`.
  template <class Change>
  Node& map_tensors(const Change& change) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      Value& value = arguments_[i].value;
      ValueList items = value.is_list() ? value.items() : ValueList{value};
      for (Value& item : items) {
        if (item.is_tensor()) item = change(ctx_.argument_name(i), item);
      }
      value = value.is_list() ? Value(items) : items[0];
    }
    return *this;
  }

  ValueList emit() const {
    const std::string op(ctx_.op());
    return Op(op.c_str()).outputs(ctx_.result_count()).apply(arguments_).items();
  }

 private:
  const Context& ctx_;
  std::vector<Arg> arguments_;
};

inline Value one_or_list(const ValueList& values) {
  return values.size() == 1 ? values[0] : Value(values);
}

}  // namespace opweave::compress
