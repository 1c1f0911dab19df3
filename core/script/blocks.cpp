#include "core/script/blocks.hpp"

#include <algorithm>

#include "core/lower/emit.hpp"
#include "core/script/builtins.hpp"

namespace opweave::core::script {
namespace {

// A write never changes the type of a storage.
Form form_of_storage(Interpreter& interpreter, const Storage& storage) {
  const Value& value = storage.base->value;
  if (interpreter.failures.is_opaque(value)) return {.kind = Form::Kind::opaque};
  return {.kind = Form::Kind::leaf, .type = expected_like(value, interpreter.lowering.model)};
}

}  // namespace

void raise(Interpreter& interpreter, const std::string& message) {
  // NOLINTNEXTLINE(hicpp-exception-baseclass): nothing may take it for a decline
  if (state_of(interpreter).rehearsals > 0) throw Raised();
  interpreter.failures.insist(
      {.code = "raises",
       .message = "the model raises an exception on inputs of these types and sizes",
       .step = interpreter.lowering.step,
       .details = message.empty() ? std::vector<std::string>() : std::vector{message}});
}

std::optional<Effects> rehearse(Interpreter& interpreter, const std::function<Slots()>& block) {
  struct Count {
    int& count;
    ~Count() { --count; }
  } const rehearsing{++state_of(interpreter).rehearsals};
  const Trial trial(interpreter);
  Effects effects;
  try {
    for (const Slot& result : block()) effects.results.push_back(form_of(interpreter, result));
  } catch (const Raised&) {
    return std::nullopt;
  }
  for (const ObjectPointer& object : trial.changed_objects()) {
    effects.objects[object->serial] = {object, form_of_contents(interpreter, object)};
  }
  effects.memory = trial.memory_changes();
  if (effects.memory.reshapes) {
    throw Declined("it changes the shape of a tensor in place",
                   "use the op without the underscore");
  }
  return effects;
}

Effects join(Interpreter& interpreter, const Effects& a, const Effects& b) {
  Effects joined{.objects = a.objects, .memory = a.memory};
  for (size_t i = 0; i < a.results.size(); ++i)
    joined.results.push_back(join(interpreter, a.results[i], b.results.at(i)));
  joined.objects.insert(b.objects.begin(), b.objects.end());
  for (auto& [serial, entry] : joined.objects) {
    const auto form_in = [&](const Effects& each) {
      return each.objects.contains(serial) ? each.objects.at(serial).second
                                           : form_of_contents(interpreter, entry.first);
    };
    entry.second = join(interpreter, form_in(a), form_in(b));
  }
  joined.memory.written.insert(b.memory.written.begin(), b.memory.written.end());
  joined.memory.written_aliases.insert(b.memory.written_aliases.begin(),
                                       b.memory.written_aliases.end());
  joined.memory.uncertain.insert(b.memory.uncertain.begin(), b.memory.uncertain.end());
  for (const size_t index : joined.memory.uncertain) joined.memory.written.erase(index);
  return joined;
}

bool is_equivalent(const Effects& a, const Effects& b) {
  const auto same_forms = [](const Form& one, const Form& other) {
    return is_equivalent(one, other);
  };
  const auto form = [](const auto& entry) -> const Form& { return entry.second.second; };
  return std::ranges::equal(a.results, b.results, same_forms) &&
         std::ranges::equal(a.objects, b.objects, same_forms, form, form) &&
         a.memory.written == b.memory.written;
}

Values pack(Interpreter& interpreter, const Slots& results, const Effects& effects) {
  Values packed;
  for (const auto& [index, storage] : effects.memory.written) {
    Reference whole{storage->base};
    pack(interpreter, {.tensor = &whole}, form_of_storage(interpreter, *storage), packed);
  }
  for (const auto& [serial, entry] : effects.objects)
    pack(interpreter, {.object = entry.first}, entry.second, packed);
  for (size_t i = 0; i < results.size(); ++i)
    pack(interpreter, results[i], effects.results.at(i), packed);
  return packed;
}

Slots unpack(Interpreter& interpreter, const Effects& effects,
             const std::function<TensorId()>& next) {
  // Writes come first, so that the new values do not count as made before them.
  interpreter.memory.repeat_alias_writes(effects.memory);
  for (const auto& [index, storage] : effects.memory.written) {
    const Slot now = unpack(interpreter, form_of_storage(interpreter, *storage), next);
    interpreter.memory.overwrite(*storage, now.tensor->view->value);
  }
  for (const auto& [serial, entry] : effects.objects) {
    const Slot now = unpack(interpreter, entry.second, next);
    replace(interpreter, entry.first) =
        now.object ? now.object->contents : Contents{.dynamic = now.tensor};
  }
  Slots results;
  for (const Form& form : effects.results) results.push_back(unpack(interpreter, form, next));
  return results;
}

Slots unpack_outputs(Interpreter& interpreter, const Effects& effects,
                     const std::function<Values()>& emit) {
  if (state_of(interpreter).rehearsals > 0) {
    return unpack(interpreter, effects,
                  [&] { return interpreter.lowering.builder.add_tensor({}); });
  }
  const Values outputs = emit();
  size_t next = 0;
  return unpack(interpreter, effects, [&] {
    if (next == outputs.size()) throw Declined("its translation gives too few results");
    return outputs[next++].tensor();
  });
}

const torch::Graph& block_at(const torch::Node& node, size_t from_last) {
  const size_t count = node.arguments.size();
  const auto* graph = from_last < count ? std::get_if<std::shared_ptr<const torch::Graph>>(
                                              &node.arguments[count - 1 - from_last].value)
                                        : nullptr;
  if (graph == nullptr) throw Declined("it lacks a block");
  return **graph;
}

Value number_in(Interpreter& interpreter, const Slot& slot, Value::Kind kind) {
  if (slot.value.kind() == kind) return slot.value;
  const DType dtype = kind == Value::Kind::boolean ? DType::boolean : DType::int64;
  if (is_opaque(interpreter, slot))
    return interpreter.failures.follow(values_within(slot), {{.kind = kind, .dtype = dtype}})[0];
  if (slot.object) contents_of(slot);
  // It is never computed, so this point is never reached.
  return kind == Value::Kind::boolean ? Value::boolean(false) : Value::integer(0);
}

Value finish_subgraph(Interpreter& interpreter, const Values& outputs) {
  return Value::subgraph(std::make_shared<Graph>(end_graph(interpreter.lowering, outputs)));
}

}  // namespace opweave::core::script
