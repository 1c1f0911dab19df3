#include "core/replay/recorded.hpp"

#include <algorithm>

namespace opweave::core {

std::optional<Size> Recorded::size(Size recorded) const {
  return sizes_.substitute(recorded, [&](uint32_t symbol) {
    const auto found = bindings_.find(symbol);
    return found == bindings_.end() ? std::nullopt : std::optional(found->second);
  });
}

Expected Recorded::expected(const torch::Variable& variable) const {
  switch (variable.kind) {
    case torch::Variable::Kind::tensor: {
      Expected expected = expected_of(variable.type);
      expected.is_recorded = true;
      for (size_t i = 0; expected.shape && i < expected.shape->size(); ++i)
        (*expected.shape)[i] = size((*variable.type.shape)[i]);
      return expected;
    }
    case torch::Variable::Kind::integer:
      return {.kind = Value::Kind::integer,
              .dtype = DType::int64,
              .size = variable.size ? size(*variable.size) : std::nullopt,
              .is_recorded = true};
    case torch::Variable::Kind::floating:
      return {.kind = Value::Kind::floating, .dtype = DType::float64};
    case torch::Variable::Kind::boolean:
      return {.kind = Value::Kind::boolean, .dtype = DType::boolean};
    default:
      return {};
  }
}

Recording Recorded::of(const torch::Variable& variable) const {
  Recording recording{expected(variable), variable.type.shape ? variable.layout : std::nullopt};
  if (!recording.layout) return recording;
  Layout& layout = *recording.layout;
  layout.sizes = *variable.type.shape;
  layout.offset = size(layout.offset).value_or(layout.offset);
  // Other symbols stay PyTorch's, so that all layouts agree in them.
  const auto fixed = [&](uint32_t symbol) {
    const auto found = bindings_.find(symbol);
    return found != bindings_.end() && found->second.is_static() ? found->second
                                                                 : sizes_.size_of_atom(symbol);
  };
  for (size_t i = 0; has_fixed_axes_ && i < layout.sizes.size(); ++i) {
    for (Size* each : {&layout.sizes[i], &layout.strides[i]})
      *each = *sizes_.substitute(*each, fixed);
  }
  return recording;
}

void Recorded::doubt(Expected& result, const Operands& arguments, const Model& model) const {
  if (corrections_.empty()) return;
  const auto forget = [&](Size computed) {
    const auto found = corrections_.find(computed);
    if (found == corrections_.end()) return;
    const auto drop = [&](std::optional<Size>& size) {
      if (size && (!size->is_static() || *size == found->second)) size.reset();
    };
    drop(result.size);
    if (result.shape) std::ranges::for_each(*result.shape, drop);
  };
  for (const Value& leaf : values_within(Operand::of_list(arguments))) {
    if (leaf.kind() == Value::Kind::integer) forget(leaf.size());
    if (leaf.is_tensor())
      std::ranges::for_each(model[leaf.tensor()].type.shape.value_or(Shape{}), forget);
  }
}

void Recorded::learn(Size recorded, Size computed) {
  if (recorded == computed) return;
  if (const std::optional<Size> known = size(recorded)) {
    if (*known != computed && !computed.is_static()) corrections_.emplace(computed, *known);
    return;
  }
  const Sizes::Atom* symbol = sizes_.lone_atom(recorded);
  if (symbol == nullptr || symbol->operation != Sizes::Operation::symbol) return;
  const Sizes::Atom* ours = sizes_.lone_atom(computed);
  if (ours != nullptr && ours->operation == Sizes::Operation::symbol &&
      ours->origin == Sizes::Origin::builder) {
    sizes_.restrict(computed, symbol->range);
  }
  bind(sizes_.symbols(recorded).front(), computed);
}

void Recorded::learn(const torch::Variable& variable, const Value& value, const Model& model) {
  if (variable.size && value.kind() == Value::Kind::integer) learn(*variable.size, value.size());
  if (!variable.type.shape || !value.is_tensor()) return;
  const std::optional<Shape>& shape = model[value.tensor()].type.shape;
  if (!shape || shape->size() != variable.type.shape->size()) return;
  for (size_t axis = 0; axis < shape->size(); ++axis)
    learn((*variable.type.shape)[axis], (*shape)[axis]);
}

void Recorded::bind(uint32_t symbol, Size size) {
  has_fixed_axes_ |= size.is_static();
  if (bindings_.emplace(symbol, size).second) order_.push_back(symbol);
}

void Recorded::forget_since(size_t mark) {
  for (; order_.size() > mark; order_.pop_back()) bindings_.erase(order_.back());
}

}  // namespace opweave::core
