// Whatever its policy for an op, autocast casts to the dtype that the result then has.
#include "core/build/promotion.hpp"
#include "core/emit/conversions.hpp"
#include "core/session/bound_call.hpp"

namespace opweave::core {

void apply_autocast(Dispatcher& dispatcher, BoundCall& bound, std::string_view device,
                    DType dtype) {
  Emitter& emitter = dispatcher.emitter();
  const auto is_eligible = [](DType each) { return is_half(each) || each == DType::float32; };
  if (!is_eligible(dtype)) return;
  const Value arguments = bound.call.arguments;
  if (!dispatcher.registry().schemas().is_autocast(bound.call.signature->name,
                                                   std::string(device))) {
    // An op that is made of listed ones shows it by a result narrower than its operands.
    const auto explains_it = [&](const Value& leaf) {
      return dtype_of(leaf, emitter.model()) == dtype;
    };
    if (!is_half(dtype) || (!bound.rows->say(Fact::autocasts) &&
                            std::ranges::any_of(arguments.flattened(), explains_it)))
      return;
  }
  const auto cast = [&](const Value& leaf) {
    return leaf.is_tensor() && is_eligible(dtype_of(leaf, emitter.model()))
               ? to_tensor(emitter, leaf, dtype)
               : leaf;
  };
  bound.call.arguments = map_leaves(arguments, cast).items();
}

}  // namespace opweave::core
