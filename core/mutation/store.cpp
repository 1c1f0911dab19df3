#include "core/mutation/store.hpp"

#include "core/emit/checks.hpp"
#include "core/emit/conversions.hpp"

namespace opweave::core {

Operand Store::hold(const Value& value, std::optional<Layout> layout) {
  if (value.is_tensor()) return {.tensor = memory_.allocate(value, std::move(layout))};
  if (!value.is_list()) return {value};
  return Operand::of_list(mapped(value.items(), [&](const Value& item) { return hold(item); }));
}

Reference* Store::hold_entangled(const Value& value, const std::vector<Reference*>& others) {
  Reference* held = memory_.allocate(value, {});
  for (const Reference* other : others) memory_.entangle(*other, *held);
  return held;
}

Value Store::read(const Operand& operand) {
  if (operand.list) return mapped(*operand.list, [&](const Operand& item) { return read(item); });
  if (operand.tensor == nullptr) return operand.value;
  View& view = *operand.tensor->view;
  Value value;
  Diagnostic diagnostic;
  const Journal& journal = emitter_.journal();
  const std::optional<uint32_t> writer = Memory::uncertain_writer(*view.storage);
  const auto assume_apart = [&] {
    assume(emitter_, Value::condition(Memory::apart_if(*view.storage)),
           "with one element there, a copy becomes a view, and is written by " +
               journal.describe(*writer));
  };
  if (writer && catch_decline(assume_apart)) {
    const Step* reader = journal.report.find_step(journal.step);
    diagnostic.message = "cannot tell whether a write reaches a tensor that " +
                         (reader == nullptr ? "the model returns" : reader->op + " reads");
    diagnostic.details = {"the write: " + journal.describe(*writer),
                          "whether the two share memory depends on sizes or strides at run time"};
    diagnostic.help = "use view() where a view is meant, and clone() where a copy is";
  } else if (const auto declined = catch_decline([&] { value = memory_.read(view); })) {
    diagnostic.message =
        std::string("cannot read a view after a write to its tensor: ") + declined->what();
  } else {
    return value;
  }
  diagnostic.code = "uncertain-alias";
  return failures_.stand_in(std::move(diagnostic), {view.storage->base->value},
                            {expected_like(view.value, emitter_.model())})[0];
}

void Store::write(const Operand& operand, const Value& value, bool is_uniform) {
  if (operand.tensor == nullptr) return;
  const View& view = *operand.tensor->view;
  const auto declined = catch_decline([&] {
    const Expected old = expected_like(view.value, emitter_.model());
    const Value cast = old.dtype == DType::unknown || failures_.is_opaque(value)
                           ? value
                           : to_tensor(emitter_, value, old.dtype);
    memory_.write(*operand.tensor, refine(emitter_, cast, {old}), is_uniform);
  });
  if (!declined) return;
  const Value& whole = view.storage->base->value;
  Diagnostic diagnostic{.code = "unsupported-write",
                        .message = "cannot translate this write",
                        .details = {declined->what()},
                        .help = declined->help()};
  memory_.overwrite(*view.storage, failures_.stand_in(std::move(diagnostic), {whole, value},
                                                      {expected_like(whole, emitter_.model())})[0]);
}

bool Store::is_opaque(const Operand& operand) const {
  const Reference* tensor = operand.object ? operand.object->contents.dynamic : operand.tensor;
  return tensor != nullptr && failures_.is_opaque(tensor->view->value);
}

Operand Store::make_object(Object::Kind kind, Contents contents) {
  return {.object = std::make_shared<Object>(kind, std::move(contents), object_count_++)};
}

Contents& Store::replace(const ObjectPointer& object) {
  for (Trial* trial : trials_) {
    if (object->serial < trial->object_count_)
      trial->saved_.try_emplace(object->serial, object, object->contents);
  }
  return object->contents;
}

Contents& Store::change(const ObjectPointer& object) {
  const Journal& journal = emitter_.journal();
  std::set<const Object*> seen{object.get()};
  for (std::vector pending = object->twins; !pending.empty();) {
    const ObjectPointer twin = pending.back().lock();
    pending.pop_back();
    if (!twin || !seen.insert(twin.get()).second) continue;
    replace(twin) = {.problem = "it may be the same list or dict as one that is changed by " +
                                journal.describe(journal.step) + "; change a copy()"};
    pending.insert(pending.end(), twin->twins.begin(), twin->twins.end());
  }
  return replace(object);
}

Store::Trial::~Trial() {
  store_.trials_.pop_back();
  if (is_committed_) return;
  for (auto& [serial, saved] : saved_) saved.first->contents = std::move(saved.second);
  store_.memory_.restore(memory_);
  if (nodes_ == Nodes::kept) return;
  store_.emitter_.roll_back(mark_);
  store_.failures_.forget_certain_since(certain_failures_);
}

}  // namespace opweave::core
