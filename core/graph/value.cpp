#include "core/graph/value.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opweave::core {

Value Value::complex_number(std::complex<double> value) {
  Value result(Kind::complex_number, nullptr);
  result.number_ = value;
  return result;
}

Value Value::string(std::string text) {
  return {Kind::string, std::make_shared<const std::string>(std::move(text))};
}

Value Value::complex_tensor(TensorId real, TensorId imag) {
  Value result = held_in(Kind::complex_tensor, real);
  result.imag_tensor_ = imag;
  return result;
}

Value Value::graph(Closure closure) {
  return {Kind::graph, std::make_shared<const Closure>(std::move(closure))};
}

std::shared_ptr<Graph> Value::finished_graph() const {
  return std::const_pointer_cast<Graph>(std::static_pointer_cast<const Graph>(payload_));
}

std::complex<double> Value::number() const {
  const bool is_whole = kind_ == Kind::integer || kind_ == Kind::boolean;
  return is_whole ? static_cast<double>(size_.value()) : number_;
}

bool Value::same_as(const Value& other) const {
  if (kind_ != other.kind_) {
    return is_constant_number() && other.is_constant_number() && number() == other.number();
  }
  if (kind_ == Kind::string) return text() == other.text();
  if (kind_ == Kind::list) return std::ranges::equal(items(), other.items(), &Value::same_as);
  return tensor_ == other.tensor_ && imag_tensor_ == other.imag_tensor_ && size_ == other.size_ &&
         number_ == other.number_ && payload_ == other.payload_;
}

Values Value::flattened() const {
  if (!is_list()) return {*this};
  Values leaves;
  for (const Value& item : items()) {
    for (Value& leaf : item.flattened()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

Value value_in(const Model& model, TensorId id) {
  if (id == no_tensor) return {};
  return model[id].type.is_sequence ? Value::held_in(Value::Kind::sequence, id) : id;
}

std::string format(const Value& value, const Model& model) {
  using enum Value::Kind;
  constexpr size_t most_items = 8;
  if (value.is_number() && value.tensor() != no_tensor) {
    return value.kind() == boolean ? "a run-time bool" : "a run-time float";
  }
  switch (value.kind()) {
    case none:
      return "None";
    case boolean:
      if (!value.size().is_static()) return model.sizes.format_condition(value.size());
      return value.size() == 0 ? "False" : "True";
    case integer:
      return model.sizes.format(value.size());
    case floating:
      return fmt::format("{:#}", value.number().real());
    case complex_number:
      return fmt::format("({}{:+}j)", value.number().real(), value.number().imag());
    case string:
      return "'" + value.text() + "'";
    case dtype:
      return dtype_name(value.dtype());
    case list: {
      std::string text;
      for (size_t i = 0; i < std::min(value.items().size(), most_items); ++i) {
        text += (i > 0 ? ", " : "") + format(value.items()[i], model);
      }
      return "[" + text + (value.items().size() > most_items ? ", ...]" : "]");
    }
    case graph:
    case subgraph:
      return "a graph";
    default: {
      Type type = model[value.tensor()].type;
      if (value.kind() == complex_tensor) type.dtype = complex_dtype(type.dtype);
      return format(type, model.sizes);
    }
  }
}

}  // namespace opweave::core
