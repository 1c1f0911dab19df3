// Nodes that give back an input.
#include <algorithm>

#include "core/optimize/simplify.hpp"

namespace opweave::core {
namespace {

constexpr int64_t most_compared_elements = 4096;

bool is_filled_with(const Builder& builder, TensorId id, double value) {
  const TensorData* data = builder.constant(id);
  if (data == nullptr || builder.model()[id].is_weight ||
      data->element_count() > most_compared_elements || bit_width(data->dtype) < 8 ||
      (is_floating(data->dtype) && bit_width(data->dtype) == 8)) {
    return false;
  }
  return std::ranges::all_of(data->to_doubles(), [&](double element) { return element == value; });
}

// The input that an elementwise op leaves as it is, because the other is its neutral element.
std::optional<TensorId> untouched_operand(const Emission& emission) {
  const Node& node = emission.node;
  // Adding a zero turns -0.0 into 0.0.
  const bool adds = node.op == "Or" || (node.op == "Add" && is_integer(emission.type.dtype));
  const bool subtracts = node.op == "Sub" && is_integer(emission.type.dtype);
  const bool commutes = adds || node.op == "Mul" || node.op == "And";
  if (!commutes && !subtracts && node.op != "Div") return std::nullopt;
  const double neutral = adds || subtracts ? 0 : 1;
  if (is_filled_with(emission.builder, node.inputs[1], neutral)) return node.inputs[0];
  if (commutes && is_filled_with(emission.builder, node.inputs[0], neutral)) return node.inputs[1];
  return std::nullopt;
}

// An input that is the result, provided that it has the result's type.
std::optional<TensorId> passed_input(const Emission& emission) {
  Node& node = emission.node;
  const Builder& builder = emission.builder;
  const std::string& op = node.op;
  const auto is_all = [&](size_t input, Size wanted) {
    if (input >= node.inputs.size() || node.inputs[input] == no_tensor) return true;
    const auto contents = builder.contents(node.inputs[input]);
    return contents && std::ranges::count(*contents, wanted) == std::ssize(*contents);
  };
  if (op == "Concat" && emission.type.shape) {
    const auto rank = std::ssize(*emission.type.shape);
    const auto axis = (node.attribute_or<int64_t>("axis", 0) + rank) % rank;
    const auto is_empty = [&](TensorId id) {
      return builder.type(id).shape && (*builder.type(id).shape)[axis] == 0;
    };
    if (!std::ranges::all_of(node.inputs, is_empty)) std::erase_if(node.inputs, is_empty);
    return node.inputs.size() == 1 ? std::optional(node.inputs[0]) : std::nullopt;
  }
  if (op == "Not") {
    const Node* inner = emission.first_input_from({"Not"});
    return inner != nullptr ? std::optional(inner->inputs[0]) : std::nullopt;
  }
  if (op == "Where" && is_filled_with(builder, node.inputs[0], 1)) return node.inputs[1];
  if (op == "Where" && is_filled_with(builder, node.inputs[0], 0)) return node.inputs[2];
  const auto* order = node.attribute<std::vector<int64_t>>("perm");
  if (op == "Cast" || op == "Reshape" || op == "Flatten" || op == "Expand" || op == "Tile" ||
      op == "Split" || (op == "Transpose" && order != nullptr && std::ranges::is_sorted(*order)) ||
      (op == "Slice" && is_all(4, 1)) || (op == "Pad" && is_all(1, 0))) {
    return node.inputs[0];
  }
  return untouched_operand(emission);
}

}  // namespace

void drop_identities(const Emission& emission) {
  const std::optional<TensorId> input = passed_input(emission);
  if (!input || emission.builder.type(*input) != emission.type) return;
  if (emission.type.shape || emission.node.op == "Cast") {
    emission.node = {.op = "Identity", .inputs = {*input}, .outputs = emission.node.outputs};
  }
}

}  // namespace opweave::core
