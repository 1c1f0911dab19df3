#include "core/script/script.hpp"

#include <algorithm>

#include "core/lower/invoke.hpp"
#include "core/lower/optionals.hpp"
#include "core/script/builtins.hpp"

namespace opweave::core::script {
namespace {

constexpr std::string_view prefix = "prim::";

enum class Use : uint8_t {
  argument,
  /// A list of numbers may be a vector.
  data,
  output
};

// As ops and the model's boundary take it: with plain lists in place of objects.
Slot plain(Interpreter& interpreter, const Slot& slot, Use use) {
  if (slot.list) {
    Slots items;
    for (const Slot& item : *slot.list) items.push_back(plain(interpreter, item, use));
    return Slot::of_list(std::move(items));
  }
  if (!slot.object) return slot;
  const Contents& contents = contents_of(slot);
  if (is(slot, Object::Kind::uninitialized))
    throw Declined("it uses a value that is never computed");
  if (is(slot, Object::Kind::optional) && use == Use::output && !contents.items[1].object) {
    return {to_optional(interpreter.lowering, interpreter.read(contents.items[1]),
                        contents.items[0].value)};
  }
  if (is(slot, Object::Kind::optional))
    throw Declined("a value is None on some paths only", "test it with 'is None' first");
  if (contents.dynamic == nullptr) return plain(interpreter, Slot::of_list(contents.items), use);
  Slot held{.tensor = contents.dynamic};
  if (contents.dynamic->view->value.kind() == Value::Kind::sequence || use == Use::data ||
      is_opaque(interpreter, held))
    return held;
  if (use == Use::argument)
    throw Declined("the length of a list of numbers must be known while converting");
  return {invoke(interpreter.lowering, "prim::list_output", {interpreter.read(held)})};
}

const Builtin* find_builtin(std::string_view name, const Slots& arguments) {
  const Slot first = arguments.empty() ? Slot() : arguments[0];
  const Builtins& own = is(first, Object::Kind::dict) ? dict_builtins() : list_builtins();
  for (const Builtins* table : {first.object ? &own : nullptr, &other_builtins()}) {
    if (table == nullptr || !table->contains(name)) continue;
    return arguments.size() >= table->at(name).fewest_arguments ? &table->at(name) : nullptr;
  }
  return nullptr;
}

class NodeRun {
 public:
  NodeRun(Interpreter& interpreter, const torch::Node& node, Operation operation)
      : interpreter_(interpreter), node_(node), operation_(std::move(operation)) {}

  Slot run() {
    Slot result;
    const uint32_t step = interpreter_.lowering.step;
    const Lowering::Mark mark = interpreter_.lowering.mark();
    interpreter_.lowering.report.steps[step].outcome = Step::Outcome::translated;
    const auto declined = catch_decline([&] { result = attempt(); });
    if (!declined) return result;
    // Only the subgraphs that it left open must go; values that it read may be in use.
    if (interpreter_.lowering.builder.depth() != mark.builder.depth)
      interpreter_.lowering.roll_back(mark);
    interpreter_.lowering.step = step;
    return refuse(*declined);
  }

 private:
  Slot attempt() {
    Slots& arguments = operation_.arguments;
    const bool is_builtin = node_.op.starts_with(prefix);
    const std::string_view name =
        is_builtin ? std::string_view(node_.op).substr(prefix.size()) : "";
    if (name == "If" || name == "Loop") {
      has_effects_ = true;
      const Slot results = (name == "If" ? run_if : run_loop)(interpreter_, node_, arguments);
      return results.list->size() == 1 ? results.list->front() : results;
    }
    if (name == "Output") return plain(interpreter_, arguments.at(0), Use::output);
    if (const Builtin* builtin = find_builtin(name, arguments)) {
      changes_first_ = builtin->changes;
      return builtin->run(interpreter_, arguments);
    }
    const Signature* signature = interpreter_.lowering.registry.signature(node_.op);
    if (is_builtin && signature == nullptr) {
      // Nothing says what an unknown built-in does to a container.
      changes_first_ = !arguments.empty() && arguments[0].object &&
                       (node_.results.empty() || name.ends_with('_') || name == "popitem");
      has_effects_ = node_.results.empty() && !changes_first_;
      throw Declined("this built-in of TorchScript has no ONNX form");
    }
    has_effects_ = signature == nullptr || signature->writes();
    Operation lowered = operation_;
    for (Slot& argument : lowered.arguments)
      argument = plain(interpreter_, argument, is_builtin ? Use::data : Use::argument);
    const Slot result = interpreter_.execute(lowered);
    return name == "size" || name == "tolist" ? copy_list(interpreter_, result) : result;
  }

  Slot refuse(const Declined& declined) {
    Lowering& lowering = interpreter_.lowering;
    Failures& failures = interpreter_.failures;
    lowering.report.steps[lowering.step].outcome = Step::Outcome::failed;
    const Diagnostic diagnostic{.code = "unsupported-script",
                                .message = node_.op == "prim::Output"
                                               ? "cannot return this value"
                                               : "cannot translate " + node_.op,
                                .step = lowering.step,
                                .details = {declined.what()},
                                .help = declined.help()};
    const Values arguments = values_within(Slot::of_list(operation_.arguments));
    const bool follows = failures.is_opaque(arguments);
    if (has_effects_) failures.insist(diagnostic);
    const std::vector<Expected> expected(operation_.results.size() + 1);
    Values results = follows ? failures.follow(arguments, expected)
                             : failures.stand_in(diagnostic, arguments, expected);
    if (changes_first_) {
      change(interpreter_, operation_.arguments[0].object) = {
          .dynamic = interpreter_.hold(results.back()).tensor};
    }
    results.pop_back();
    return interpreter_.hold(results.size() == 1 ? results[0] : results);
  }

  Interpreter& interpreter_;
  const torch::Node& node_;
  Operation operation_;
  bool changes_first_ = false;
  /// Whether a failure matters even if no result is used.
  bool has_effects_ = false;
};

bool holds_object(const Slot& slot) {
  return slot.object || (slot.list && std::ranges::any_of(*slot.list, holds_object));
}

}  // namespace

std::optional<Slot> run_node(Interpreter& interpreter, const torch::Node& node,
                             const Operation& operation) {
  if (!node.op.starts_with(prefix) && std::ranges::none_of(operation.arguments, holds_object))
    return std::nullopt;
  return NodeRun(interpreter, node, operation).run();
}

}  // namespace opweave::core::script
