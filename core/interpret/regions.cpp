// Nodes that wrap ops rather than being one: `no_grad`, autocast, and functionalised custom ops.
#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/interpret/interpreter.hpp"
#include "core/lower/conversions.hpp"

namespace opweave::core {
namespace {

using GraphPointer = std::shared_ptr<const torch::Graph>;

std::optional<Slot> inline_body(Interpreter& interpreter, const torch::Node& node,
                                const Operation& operation) {
  const auto body = std::ranges::find_if(node.arguments, [](const torch::Argument& argument) {
    return std::holds_alternative<GraphPointer>(argument.value);
  });
  if (body == node.arguments.end()) return std::nullopt;
  const torch::Graph& graph = *std::get<GraphPointer>(body->value);
  Slots operands = Slot::of_list({operation.arguments.begin() + (body - node.arguments.begin()) + 1,
                                  operation.arguments.end()})
                       .flattened();
  if (node.op == "higher_order::invoke_subgraph" && !operands.empty())
    operands.erase(operands.begin());
  if (operands.size() < graph.inputs.size()) return std::nullopt;
  operands.resize(graph.inputs.size());

  const std::string outer_device = interpreter.autocast_device;
  if (node.op == "higher_order::wrap_with_autocast" && body - node.arguments.begin() > 2) {
    const Value& device = operation.arguments[0].value;
    const bool is_enabled = operation.arguments[2].value.same_as(Value::boolean(true));
    if (device.kind() == Value::Kind::string && (is_enabled || device.text() == outer_device)) {
      interpreter.autocast_device = is_enabled ? device.text() : "";
    }
  }
  // A graph that is used twice may get other sizes the second time.
  const size_t bindings = interpreter.recorded.mark();
  Slots outputs = interpreter.call(graph, operands);
  if (node.op == "higher_order::invoke_subgraph") interpreter.recorded.forget_since(bindings);
  interpreter.autocast_device = outer_device;
  return Slot::of_list(std::move(outputs));
}

/// Calls a writing op on copies, which are its last results.
class Functionalized {
 public:
  Functionalized(Interpreter& interpreter, const Operation& wrapper)
      : interpreter_(interpreter), wrapper_(wrapper) {}

  std::optional<Slot> run() {
    if (wrapper_.arguments.empty() || wrapper_.arguments[0].value.kind() != Value::Kind::string)
      return std::nullopt;
    Operation inner{.op = wrapper_.arguments[0].value.text()};
    const Signature* signature = interpreter_.lowering.registry.signature(inner.op);
    interpreter_.lowering.report.steps[interpreter_.lowering.step].op = inner.op;
    if (signature == nullptr) {
      interpreter_.failures.insist(
          {.code = "unsupported-op",
           .message = "cannot translate " + inner.op + ", which no plugin knows",
           .step = interpreter_.lowering.step,
           .help = "declare its signature in a plugin"});
      return std::nullopt;
    }
    if (const Slot* all = find("_all_bases")) {
      for (const Slot& base : all->flattened()) copies_.push_back(copy(base));
    }
    for (const Parameter& parameter : signature->parameters) {
      const Slot* given = find(parameter.name);
      if (given == nullptr && !parameter.is_written) continue;
      inner.keywords.emplace_back(parameter.name);
      if (given != nullptr && parameter.is_written) copies_.push_back(copy(*given));
      inner.arguments.push_back(given == nullptr       ? written(parameter)
                                : parameter.is_written ? copies_.back()
                                                       : *given);
    }
    const Slots copies = Slot::of_list(copies_).flattened();
    const auto own = static_cast<ptrdiff_t>(wrapper_.results.size() -
                                            std::min(copies.size(), wrapper_.results.size()));
    if (!signature->returns.empty())
      inner.results.assign(wrapper_.results.begin(), wrapper_.results.begin() + own);
    Slots results = interpreter_.execute(inner).flattened();
    results.resize(own);
    results.insert(results.end(), copies.begin(), copies.end());
    return Slot::of_list(std::move(results));
  }

 private:
  const Slot* find(std::string_view keyword) const {
    const auto found = std::ranges::find(wrapper_.keywords, keyword);
    return found == wrapper_.keywords.end()
               ? nullptr
               : &wrapper_.arguments[found - wrapper_.keywords.begin()];
  }

  Slot copy(const Slot& slot) {
    return interpreter_.hold(interpreter_.read(slot),
                             slot.tensor != nullptr ? slot.tensor->view->recorded : nullptr);
  }

  Slot written(const Parameter& parameter) {
    const std::string prefix = "_" + parameter.name + "_";
    const Slot* length = find(prefix + "length");
    if (length == nullptr) return view_of_base(prefix);
    if (!length->value.is_constant_int()) return {};
    Slots items;
    for (int64_t i = 0; i < std::min(length->value.size().value(), std::ssize(wrapper_.arguments));
         ++i) {
      items.push_back(view_of_base(prefix + std::to_string(i) + "_"));
    }
    return Slot::of_list(std::move(items));
  }

  Slot view_of_base(const std::string& prefix) {
    const Slot* index = find(prefix + "base_index");
    if (index == nullptr || !index->value.is_constant_int() ||
        static_cast<size_t>(index->value.size().value()) >= copies_.size())
      return {};
    Operation view{
        .op = "", .arguments = {copies_[index->value.size().value()]}, .results = {nullptr}};
    const auto take = [&](const char* op, std::initializer_list<const char*> names) {
      for (const char* name : names) {
        const Slot* part = find(prefix + name);
        if (part == nullptr) return;
        view.op = op;
        view.arguments.push_back(*part);
      }
    };
    take("aten::slice.Tensor", {"slice_dim", "slice_start", "slice_end"});
    take("aten::as_strided", {"size", "stride", "storage_offset"});
    if (view.op.empty()) return view.arguments[0];
    Slot slot = interpreter_.execute(view);
    if (view.op == "aten::as_strided" && slot.tensor != nullptr && view.arguments.size() > 2) {
      torch::Variable& layout = interpreter_.made_up_variables.emplace_back();
      layout.type.shape = interpreter_.lowering.model[slot.tensor->view->value.tensor()].type.shape;
      Shape& strides = layout.layout.emplace().strides;
      for (const Slot& stride : view.arguments[2].flattened())
        strides.push_back(stride.value.size());
      slot.tensor->view->recorded = &layout;
    }
    return slot;
  }

  Interpreter& interpreter_;
  const Operation& wrapper_;
  Slots copies_;
};

}  // namespace

std::optional<Slot> run_region(Interpreter& interpreter, const torch::Node& node,
                               const Operation& operation) {
  constexpr std::string_view prefix = "higher_order::";
  if (!node.op.starts_with(prefix)) return std::nullopt;
  const std::string_view name = std::string_view(node.op).substr(prefix.size());
  if (name == "auto_functionalized" || name == "auto_functionalized_v2")
    return Functionalized(interpreter, operation).run();
  const bool is_region = name == "wrap_with_set_grad_enabled" || name == "wrap_with_autocast" ||
                         name == "invoke_subgraph" || name == "tag_activation_checkpoint" ||
                         name == "hints_wrapper" || name == "strict_mode";
  return is_region ? inline_body(interpreter, node, operation) : std::nullopt;
}

// Whatever its policy for an op, autocast casts to the dtype that the result then has.
void apply_autocast(Interpreter& interpreter, Call& call, const torch::Variable* result) {
  Lowering& lowering = interpreter.lowering;
  const auto is_eligible = [](DType dtype) { return is_half(dtype) || dtype == DType::float32; };
  if (result == nullptr || !is_eligible(result->type.dtype)) return;
  const DType dtype = result->type.dtype;
  if (!lowering.registry.schemas().is_autocast(call.signature->name, interpreter.autocast_device)) {
    // An op that is made of listed ones shows it by a result narrower than its operands.
    const Values leaves = Value(call.arguments).flattened();
    const bool is_product = call.signature->name.starts_with("aten::einsum") ||
                            call.signature->name.starts_with("aten::tensordot");
    const auto explains_it = [&](const Value& leaf) {
      return dtype_of(leaf, lowering.model) == dtype;
    };
    if (!is_half(dtype) || (!is_product && std::ranges::any_of(leaves, explains_it))) return;
  }
  const std::function<Value(const Value&)> cast = [&](const Value& value) -> Value {
    if (value.is_tensor())
      return is_eligible(dtype_of(value, lowering.model)) ? to_tensor(lowering, value, dtype)
                                                          : value;
    if (!value.is_list()) return value;
    Values items;
    for (const Value& item : value.items()) items.push_back(cast(item));
    return items;
  };
  call.arguments = cast(call.arguments).items();
}

}  // namespace opweave::core
