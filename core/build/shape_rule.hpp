// What the rules that infer shapes work with.
#pragma once

#include "core/build/builder.hpp"

namespace opweave::core {

/// Leaves a rule that lacks a fact, so that ONNX's own inference says what it can.
struct NotKnown : std::exception {};

/// A node as a rule sees it. Asking for what is not known throws NotKnown.
struct RuleInput {
  const Node& node;
  Builder& builder;
  Sizes& sizes = builder.sizes();

  bool has(size_t input) const {
    return input < node.inputs.size() && node.inputs[input] != no_tensor;
  }
  Shape shape(size_t input) const;
  /// The elements of a vector of sizes; unknown ones are new symbols of this range.
  Shape contents(size_t input, Range range = {}) const;
  std::vector<int64_t> ints(size_t input) const;
  /// The constant axes in an input, or every axis if it is omitted.
  std::vector<size_t> axes(size_t input, size_t rank) const;
  /// The attribute `axis`.
  size_t axis(int64_t otherwise, size_t rank) const {
    return wrap(node.attribute_or("axis", otherwise), rank);
  }
  int64_t integer(std::string_view name, int64_t otherwise) const {
    return node.attribute_or(name, otherwise);
  }
  /// An attribute that has `count` items, each `otherwise` if it is omitted.
  std::vector<int64_t> integers(std::string_view name, size_t count, int64_t otherwise) const;

  /// These throw Declined for what no run could accept.
  size_t wrap(int64_t axis, size_t rank) const;
  Shape broadcast(const Shape& a, const Shape& b) const;
  void require(bool condition, const char* what) const;
};

/// A shape for each output; a single one serves them all.
using Shapes = std::vector<Shape>;
using ShapeRules = std::unordered_map<std::string_view, Shapes (*)(const RuleInput&)>;

void add_arithmetic_rules(ShapeRules& rules);
void add_layout_rules(ShapeRules& rules);
void add_window_rules(ShapeRules& rules);

/// The types of their outputs, from their subgraphs.
std::vector<Type> infer_if(const RuleInput& in);
std::vector<Type> infer_loop(const RuleInput& in);

}  // namespace opweave::core
