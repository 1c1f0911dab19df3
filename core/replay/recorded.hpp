// Carries what PyTorch recorded over into the builder's sizes.
#pragma once

#include "core/session/session.hpp"

namespace opweave::core {

/// A recorded symbol stands for whatever size was computed where it first appeared. So a graph that
/// is lowered twice gets two sets of sizes, and a fixed axis turns into a number everywhere.
class Recorded {
 public:
  explicit Recorded(Sizes& sizes) : sizes_(sizes) {}

  /// Nothing if a symbol in it has not appeared yet.
  std::optional<Size> size(Size recorded) const;
  Recording of(const torch::Variable& variable) const;
  /// Forgets the sizes of a result that may follow from a wrongly recorded size of an argument.
  void doubt(Expected& result, const Operands& arguments, const Model& model) const;
  /// Lets the variable's new symbols stand for the value's sizes.
  void learn(const torch::Variable& variable, const Value& value, const Model& model);

  void bind(uint32_t symbol, Size size);

  size_t mark() const { return order_.size(); }
  void forget_since(size_t mark);

 private:
  Expected expected(const torch::Variable& variable) const;
  void learn(Size recorded, Size computed);

  Sizes& sizes_;
  std::unordered_map<uint32_t, Size> bindings_;
  std::vector<uint32_t> order_;
  bool has_fixed_axes_ = false;
  /// For a size that was computed, the other one that PyTorch recorded in its place.
  std::map<Size, Size> corrections_;
};

/// Names the axes, and binds each of the inputs' symbols to itself or to its fixed size.
void settle_axes(const torch::Program& program, const Options& options, Session& session,
                 Recorded& recorded);

}  // namespace opweave::core
