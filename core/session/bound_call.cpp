#include "core/session/bound_call.hpp"

#include "core/build/promotion.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

// The parameter that the results are views of, by the row or else by the signature.
std::optional<size_t> aliased_parameter(const BoundCall& bound) {
  const Signature& signature = *bound.call.signature;
  if (bound.effects != nullptr && !bound.effects->aliases.empty())
    return signature.position(bound.effects->aliases);
  if (signature.returns.empty() || signature.returns[0].alias.empty()) return std::nullopt;
  const auto found =
      std::ranges::find(signature.parameters, signature.returns[0].alias, &Parameter::alias);
  return found == signature.parameters.end()
             ? std::nullopt
             : std::optional<size_t>(found - signature.parameters.begin());
}

Verdict is_view(Dispatcher& dispatcher, const BoundCall& bound, const View& from,
                const Value& result, const std::optional<Layout>& to) {
  const Model& model = dispatcher.emitter().model();
  const std::string condition = bound.effects != nullptr ? bound.effects->aliases_if : "";
  if (condition.empty()) return Verdict::yes;
  if (condition == "viewable") return is_viewable(model.sizes, from.layout, to);
  if (condition == "contiguous") return is_contiguous(model.sizes, from.layout);
  if (condition == "unchanged") {
    if (dtype_of(from.value, model) != dtype_of(result, model) ||
        (from.layout && to && from.layout->device != to->device))
      return Verdict::no;
    const Value* format = bound.call.argument("memory_format");
    const bool is_kept =
        format == nullptr || format->is_none() || format->same_as(Value::string("preserve_format"));
    return is_kept ? Verdict::yes : has_same_strides(model.sizes, from.layout, to);
  }
  Value answer;
  if (bound.effects->asks_library_about_aliasing())
    catch_decline(
        [&] { answer = call_function(dispatcher, *bound.effects->plugin, condition, bound.call); });
  if (!answer.is_constant_number()) return Verdict::depends;
  return answer.size() == 0 ? Verdict::no : Verdict::yes;
}

}  // namespace

Operand hold_result(Store& store, const BoundCall& bound, const Value& result,
                    std::optional<Layout> layout, std::optional<size_t> position, bool has_failed) {
  const std::optional<size_t> aliased =
      result.is_tensor() ? aliased_parameter(bound) : std::nullopt;
  if (!aliased) return store.hold(result, std::move(layout));
  const Operand& argument = bound.operands[*aliased];
  const std::optional<size_t> item =
      argument.list ? std::optional(position.value_or(0)) : std::nullopt;
  Reference* parent =
      item && *item < argument.list->size() ? (*argument.list)[*item].tensor : argument.tensor;
  Memory& memory = store.memory();
  const Verdict verdict = parent != nullptr
                              ? is_view(store.dispatcher(), bound, *parent->view, result, layout)
                              : Verdict::no;
  if (verdict != Verdict::yes) {
    Operand copy = store.hold(result, std::move(layout));
    if (verdict == Verdict::depends) memory.entangle(*parent, *copy.tensor);
    if (verdict == Verdict::no_unless_short)
      memory.entangle(*parent, *copy.tensor,
                      has_no_short_axis(store.emitter().model().sizes, *parent->view->layout));
    return copy;
  }
  const Row* effects = bound.effects;
  // Such an op returns its very argument.
  if (effects != nullptr && effects->aliases_if == "unchanged") return {.tensor = parent};
  // A view that failed is not what its inverse expects; a write must take it again, and fail too.
  const Row* inverse = effects != nullptr && effects->inverse && !has_failed ? effects : nullptr;
  const Row* piece = effects != nullptr && effects->piece && !has_failed ? effects : nullptr;
  return {.tensor = memory.add_view(*parent, {bound.call, *aliased, item, position, inverse, piece},
                                    result, std::move(layout))};
}

// Whatever its policy for an op, autocast casts to the dtype that the result then has.
void apply_autocast(Dispatcher& dispatcher, BoundCall& bound, std::string_view device,
                    DType dtype) {
  Emitter& emitter = dispatcher.emitter();
  const auto is_eligible = [](DType each) { return is_half(each) || each == DType::float32; };
  if (!is_eligible(dtype)) return;
  const Value arguments = bound.call.arguments;
  if (!dispatcher.registry().schemas().is_autocast(bound.call.signature->name, device)) {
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
