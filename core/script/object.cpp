#include "core/script/object.hpp"

namespace opweave::core::script {

State& state_of(Interpreter& interpreter) {
  if (!interpreter.script) interpreter.script = std::make_shared<State>();
  return *interpreter.script;
}

Slot make_object(Interpreter& interpreter, Object::Kind kind, Contents contents) {
  const size_t serial = state_of(interpreter).object_count++;
  return {.object = std::make_shared<Object>(kind, std::move(contents), serial)};
}

Slot make_broken(Interpreter& interpreter, std::string problem) {
  return make_object(interpreter, Object::Kind::tuple, {.problem = std::move(problem)});
}

bool is(const Slot& slot, Object::Kind kind) { return slot.object && slot.object->kind == kind; }

bool is_opaque(const Interpreter& interpreter, const Slot& slot) {
  const Reference* tensor = slot.object ? slot.object->contents.dynamic : slot.tensor;
  if (tensor == nullptr) return false;
  const Value& value = tensor->view->value;
  return interpreter.failures.is_opaque(value);
}

bool is_identical(const Slot& a, const Slot& b) {
  if (a.object != b.object || a.tensor != b.tensor || a.list != b.list) return false;
  return a.value.kind() == b.value.kind() && a.value.same_as(b.value);
}

const Contents& contents_of(const Slot& slot) {
  if (!slot.object) throw Declined("it needs a list, a tuple or a dict");
  if (!slot.object->contents.problem.empty()) throw Declined(slot.object->contents.problem);
  return slot.object->contents;
}

Contents& replace(Interpreter& interpreter, const ObjectPointer& object) {
  for (Trial* trial : state_of(interpreter).trials) trial->note_change(object);
  return object->contents;
}

Contents& change(Interpreter& interpreter, const ObjectPointer& object) {
  std::set<const Object*> seen{object.get()};
  for (std::vector pending = object->twins; !pending.empty();) {
    const ObjectPointer twin = pending.back().lock();
    pending.pop_back();
    if (!twin || !seen.insert(twin.get()).second) continue;
    replace(interpreter, twin) = {
        .problem = "it may be the same list or dict as one that is changed (" +
                   interpreter.lowering.report.steps[interpreter.lowering.step].location() +
                   "); change a copy()"};
    pending.insert(pending.end(), twin->twins.begin(), twin->twins.end());
  }
  return replace(interpreter, object);
}

Trial::Trial(Interpreter& interpreter, Nodes nodes) : interpreter_(interpreter), nodes_(nodes) {
  state_of(interpreter).trials.push_back(this);
}

Trial::~Trial() {
  interpreter_.script->trials.pop_back();
  interpreter_.lowering.step = step_;
  if (is_committed_) return;
  for (auto& [serial, saved] : saved_) saved.first->contents = std::move(saved.second);
  interpreter_.memory.restore(memory_);
  interpreter_.recorded.forget_since(bindings_);
  if (nodes_ == Nodes::kept) return;
  interpreter_.lowering.roll_back(mark_);
  interpreter_.failures.forget_certain_since(certain_failures_);
  interpreter_.intermediates.resize(intermediates_);
}

void Trial::note_change(const ObjectPointer& object) {
  if (object->serial < object_count_) saved_.try_emplace(object->serial, object, object->contents);
}

std::vector<ObjectPointer> Trial::changed_objects() const {
  std::vector<ObjectPointer> objects;
  objects.reserve(saved_.size());
  for (const auto& [serial, saved] : saved_) objects.push_back(saved.first);
  return objects;
}

}  // namespace opweave::core::script
