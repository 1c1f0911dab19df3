#include "core/script/script.hpp"

#include "core/emit/conversions.hpp"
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
Operand plain(Session& session, const Operand& operand, Use use) {
  const auto plain_item = [&](const Operand& item) { return plain(session, item, use); };
  if (operand.list) return Operand::of_list(mapped(*operand.list, plain_item));
  if (!operand.object) return operand;
  const Contents& contents = contents_of(operand);
  if (is(operand, Object::Kind::uninitialized))
    throw Declined("it uses a value that is never computed");
  if (is(operand, Object::Kind::optional) && use == Use::output && !contents.items[1].object) {
    return {to_optional(session.store().emitter(), session.store().read(contents.items[1]),
                        contents.items[0].value)};
  }
  if (is(operand, Object::Kind::optional))
    throw Declined("a value is None on some paths only", "test it with 'is None' first");
  if (contents.dynamic == nullptr) return Operand::of_list(mapped(contents.items, plain_item));
  Operand held{.tensor = contents.dynamic};
  if (contents.dynamic->view->value.kind() == Value::Kind::sequence || use == Use::data ||
      session.store().is_opaque(held))
    return held;
  if (use == Use::argument)
    throw Declined("the length of a list of numbers must be known while converting");
  return {session.compute("prim::list_output", {session.store().read(held)})};
}

const Builtin* find_builtin(std::string_view name, const Operands& arguments) {
  const Operand first = arguments.empty() ? Operand() : arguments[0];
  const Builtins& own = is(first, Object::Kind::dict) ? dict_builtins() : list_builtins();
  for (const Builtins* table : {first.object ? &own : nullptr, &other_builtins()}) {
    if (table == nullptr || !table->contains(name)) continue;
    return arguments.size() >= table->at(name).fewest_arguments ? &table->at(name) : nullptr;
  }
  return nullptr;
}

// A number of this kind, which is a stand-in if the operand holds one.
Value number_in(Store& store, const Operand& operand, Value::Kind kind) {
  if (operand.value.kind() == kind) return operand.value;
  const DType dtype = kind == Value::Kind::boolean ? DType::boolean : DType::int64;
  if (store.is_opaque(operand))
    return store.failures().follow(values_within(operand), {{.kind = kind, .dtype = dtype}})[0];
  if (operand.object) contents_of(operand);
  // It is never computed, so this point is never reached.
  return kind == Value::Kind::boolean ? Value::boolean(false) : Value::integer(0);
}

// prim::If(condition, then, else) and prim::Loop(limit, condition, carried..., body).
Operands run_control_flow(Session& session, const Operands& arguments,
                          const std::vector<Block>& blocks, bool is_loop) {
  if (arguments.size() < 3 || blocks.size() != (is_loop ? 1 : 2))
    throw Declined("it lacks arguments");
  const auto condition = [&](const Operand& operand) {
    return number_in(session.store(), operand, Value::Kind::boolean);
  };
  if (!is_loop)
    return session.branch(
        condition(arguments[0]), [&] { return blocks[0]({}); }, [&] { return blocks[1]({}); });
  const auto body = [&](Size number, Operands carried) {
    carried.insert(carried.begin(), {number});
    carried = blocks[0](carried);
    return Loop::Round{condition(carried.at(0)), {carried.begin() + 1, carried.end()}};
  };
  return session.loop({number_in(session.store(), arguments[0], Value::Kind::integer).size(),
                       condition(arguments[1]),
                       {arguments.begin() + 2, arguments.end() - 1},
                       body,
                       true});
}

bool holds_object(const Operand& operand) {
  return operand.object || (operand.list && std::ranges::any_of(*operand.list, holds_object));
}

}  // namespace

bool takes(const Operation& operation) {
  return operation.op.starts_with(prefix) || std::ranges::any_of(operation.arguments, holds_object);
}

Operand run(Session& session, const Operation& operation, const std::vector<Block>& blocks) {
  const Operands& arguments = operation.arguments;
  bool changes_first = false;
  // Whether a failure matters even if no result is used.
  bool has_effects = false;
  const auto work = [&] {
    const bool is_builtin = operation.op.starts_with(prefix);
    const std::string_view name =
        is_builtin ? std::string_view(operation.op).substr(prefix.size()) : "";
    has_effects = name == "If" || name == "Loop";
    if (has_effects)
      return one_or_list(run_control_flow(session, arguments, blocks, name == "Loop"));
    if (name == "Output") return plain(session, arguments.at(0), Use::output);
    if (const Builtin* builtin = find_builtin(name, arguments)) {
      changes_first = builtin->changes;
      return builtin->run(session, arguments);
    }
    const Signature* signature = session.registry().signature(operation.op);
    if (is_builtin && signature == nullptr) {
      // Nothing says what an unknown built-in does to a container.
      changes_first = !arguments.empty() && arguments[0].object &&
                      (operation.results.empty() || name.ends_with('_') || name == "popitem");
      has_effects = operation.results.empty() && !changes_first;
      throw Declined("this built-in of TorchScript has no ONNX form");
    }
    has_effects = signature == nullptr || signature->writes();
    Operation lowered = operation;
    for (Operand& argument : lowered.arguments)
      argument = plain(session, argument, is_builtin ? Use::data : Use::argument);
    const Operand result = session.call(lowered);
    return name == "size" || name == "tolist" ? copy_list(session, result) : result;
  };
  return session.attempt(work, [&](const Declined& declined) {
    Store& store = session.store();
    const Diagnostic diagnostic{.code = "unsupported-script",
                                .message = operation.op == "prim::Output"
                                               ? "cannot return this value"
                                               : "cannot translate " + operation.op,
                                .details = {declined.what()},
                                .help = declined.help()};
    const Values values = values_within(Operand::of_list(arguments));
    if (has_effects) store.failures().insist(diagnostic);
    const std::vector<Expected> expected(operation.results.size() + 1);
    Values results = store.failures().is_opaque(values)
                         ? store.failures().follow(values, expected)
                         : store.failures().stand_in(diagnostic, values, expected);
    if (changes_first)
      store.change(arguments[0].object) = {.dynamic = store.hold(results.back()).tensor};
    results.pop_back();
    return store.hold(one_or_list(results));
  });
}

}  // namespace opweave::core::script
