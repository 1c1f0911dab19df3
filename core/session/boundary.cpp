#include "core/session/boundary.hpp"

#include <fmt/format.h>

#include "core/emit/conversions.hpp"
#include "core/finish/finish.hpp"

namespace opweave::core {
namespace {

using Role = torch::Input::Role;
using Weights = Options::Weights;
// A constant up to this size is folded like any other; a larger one is treated as a weight.
constexpr int64_t most_literal_elements = 4096;

std::shared_ptr<const TensorData> as_pairs(const TensorData& complex) {
  auto pairs = std::make_shared<TensorData>(complex);
  pairs->dtype = real_dtype(complex.dtype);
  pairs->offset *= 2;
  for (int64_t& stride : pairs->strides) stride *= 2;
  pairs->shape.push_back(2);
  pairs->strides.push_back(1);
  return pairs;
}

// Whether two views of one blob may have elements in common.
bool may_overlap(const TensorData& a, const TensorData& b) {
  const auto span = [](const TensorData& data) {
    int64_t last = data.offset;
    for (size_t i = 0; i < data.shape.size(); ++i) last += (data.shape[i] - 1) * data.strides[i];
    return std::pair(data.offset, last);
  };
  return a.dtype != b.dtype || (span(a).first <= span(b).second && span(b).first <= span(a).second);
}

}  // namespace

Operand Boundary::add(const torch::Input& input, const Recording& recording) {
  Entry& entry = entries_.emplace_back(input);
  by_name_.emplace(input.name, &entry);
  std::vector<const Entry*>& sharers = by_blob_[input.data ? input.data->blob.get() : nullptr];
  const auto place = [](const TensorData& data) {
    return std::tie(data.dtype, data.offset, data.shape, data.strides);
  };
  for (const Entry* other : sharers) {
    if (place(*other->input.data) == place(*input.data)) return entry.operand = other->operand;
  }
  Value value;
  const size_t position = user_inputs_.size();
  const auto declined = catch_decline([&] {
    value = input.role != Role::user
                ? add_weight(entry, recording.type)
                : add_input(entry,
                            position < options_.input_names.size() ? options_.input_names[position]
                                                                   : input.name,
                            recording.type);
  });
  if (declined) {
    store_.failures().insist(
        {.code = "unsupported-input",
         .message = fmt::format("cannot take '{}': {}", input.name, declined->what())});
    value = store_.failures().follow({}, {recording.type})[0];
  }
  if (input.role == Role::user) user_inputs_.emplace_back(entry.tensor, value);
  entry.operand = store_.hold(value, recording.layout_of(value, model_));
  entry.first_value = value;
  if (entry.operand.tensor != nullptr) entry.storage = entry.operand.tensor->view->storage;
  for (const Entry* other : sharers) {
    if (may_overlap(*input.data, *other->input.data))
      store_.memory().entangle(*other->operand.tensor, *entry.operand.tensor);
  }
  if (input.data && input.data->element_count() > 0) sharers.push_back(&entry);
  return entry.operand;
}

const Operand* Boundary::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &found->second->operand : nullptr;
}

Value Boundary::add_input(Entry& entry, const std::string& name, const Expected& type) {
  entry.tensor = emitter_.builder().add_input({});
  model_[entry.tensor] = {.name = name, .is_weight = entry.input.role != Role::user};
  return refine(emitter_, entry.tensor, {type});
}

Value Boundary::add_weight(Entry& entry, const Expected& type) {
  const torch::Input& input = entry.input;
  Weights weights = input.role >= Role::constant ? Weights::initializers : options_.weights;
  if (state_.contains(input.name) && weights != Weights::inputs)
    weights = options_.expose_state ? Weights::inputs : Weights::overridable;
  // A weight that is to be an input need not have data.
  if (weights == Weights::inputs || !input.data) return add_input(entry, input.name, type);
  const auto data = is_complex(input.data->dtype) ? as_pairs(*input.data) : input.data;
  Builder& builder = emitter_.builder();
  TensorId id = no_tensor;
  if (weights == Weights::overridable) {
    id = entry.tensor =
        builder.add_input({data->dtype, Shape(data->shape.begin(), data->shape.end())});
    model_[id] = {builder.type(id), input.name, data, true};
  } else {
    const bool is_small =
        input.role >= Role::constant && data->element_count() <= most_literal_elements;
    id = is_small ? builder.add_constant(data) : builder.add_weight(data, input.name);
  }
  return data == input.data ? Value(id) : unpack_complex(emitter_, id);
}

void Boundary::add_output(std::string name, Value value) {
  values_.push_back(std::move(value));
  names_.push_back(std::move(name));
}

StateNames Boundary::add_updates(std::vector<const Entry*>& updated) {
  StateNames written;
  const bool is_exposed = options_.expose_state == true;
  // In the order of a program's signature: its weights, then the user's inputs.
  std::vector<const Entry*> entries;
  for (const Entry& entry : entries_) entries.push_back(&entry);
  std::ranges::stable_partition(entries,
                                [](const Entry* entry) { return entry->input.role != Role::user; });
  for (const Entry* entry : entries) {
    const auto& [role, name, data] = entry->input;
    Storage* storage = entry->storage;
    if (storage == nullptr || role == Role::literal) continue;
    const bool is_unchanged =
        storage->version == 0 || (!is_exposed && storage->unsettled == nullptr &&
                                  storage->base->value.same_as(entry->first_value));
    if (is_unchanged && !Memory::uncertain_writer(*storage)) continue;
    if (role != Role::user && (is_exposed || role != Role::parameter)) written.insert(name);
    const bool is_kept = is_exposed || state_.contains(name);
    if (is_kept) {
      updated.push_back(entry);
      Reference whole{storage->base};
      add_output(name + ".updated", store_.read({.tensor = &whole}));
    }
    if (is_exposed) continue;
    const Setting step(emitter_.journal().step, storage->version > 0 ? storage->writer : no_step);
    const std::string message =
        is_kept ? fmt::format(
                      "'{0}' is state: feed the output '{0}.updated' to the input '{0}' of the "
                      "next run",
                      name)
                : fmt::format(
                      "the model writes to its {} '{}', and that lasts only until the call ends",
                      role == Role::user ? "input" : "state", name);
    emitter_.journal().warn(is_kept ? "kept-state" : "dropped-write", message).remedies = {
        {is_kept ? Remedy::Code::reset_state : Remedy::Code::expose_state}};
  }
  return written;
}

StateNames Boundary::finish(const std::vector<Output>& outputs, const std::vector<Output>& extra) {
  for (const auto& [name, operand] : outputs) {
    for (const Value& value : store_.read(operand).flattened()) {
      if (!value.is_none()) add_output(name, value);
    }
  }
  const size_t own = names_.size();
  for (size_t i = 0; i < own; ++i) {
    if (names_[i].empty()) names_[i] = own == 1 ? "output" : fmt::format("output_{}", i);
  }
  std::vector<const Entry*> updated;
  StateNames written = add_updates(updated);
  for (const auto& [name, operand] : extra) add_output(name, operand.value);
  rename(names_, options_.output_names, "output");

  const auto declined = catch_decline([&] {
    check_input_sizes(emitter_, user_inputs_, options_.input_axis_names);
    // ONNX demands a rank of a tensor that a model returns, but not of an optional one.
    for (Value& value : values_) {
      if (value.kind() != Value::Kind::tensor || store_.failures().is_opaque(value)) continue;
      const Type& type = model_[value.tensor()].type;
      if (!type.shape && !type.is_optional && type.dtype != DType::unknown)
        value = to_optional(emitter_, value.tensor());
    }
    model_.graph = emitter_.end_graph(values_);
  });
  if (declined) {
    store_.failures().insist(
        {.code = "unsupported-output",
         .message = fmt::format("cannot return a value: {}", declined->what())});
    model_.graph = emitter_.builder().end_graph({});
    return state_;
  }
  for (size_t i = 0; i < names_.size(); ++i) model_[model_.graph.outputs[i]].name = names_[i];
  for (const TensorId id : model_.graph.inputs) {
    if (std::ranges::count(options_.output_names, model_[id].name) > 0)
      throw Error("'" + model_[id].name + "' names both an input and an output");
  }
  for (const AxisName& given : options_.output_axis_names) name_output_axis(given);
  if (options_.expose_state == false) return {};
  if (options_.expose_state || state_.empty()) return written;

  std::vector<Update> updates;
  for (size_t i = 0; i < updated.size(); ++i)
    updates.push_back({updated[i]->tensor, model_.graph.outputs[own + i]});
  const std::vector<bool> is_state = find_state(model_, own, updates);
  for (size_t i = 0; i < updated.size(); ++i) {
    if (!is_state[i]) written.erase(updated[i]->input.name);
  }
  return written;
}

void Boundary::name_output_axis(const AxisName& given) {
  std::optional<Shape>& shape =
      model_[model_.graph.outputs[find_position(given.value, names_, "output")]].type.shape;
  const int64_t rank = shape ? std::ssize(*shape) : 0;
  if (given.axis < -rank || given.axis >= rank)
    throw Error(fmt::format("output '{}' has no axis {}", given.value, given.axis));
  Size& size = (*shape)[(given.axis + rank) % rank];
  if (size.is_static()) {
    emitter_.journal().warn(
        "static-axis", fmt::format("axis {} of output '{}' is fixed at {}, so it is not named '{}'",
                                   given.axis, given.value, size.value(), given.name));
    return;
  }
  // A size that an input has keeps its name there.
  const Builder::Source* source = emitter_.builder().source(size);
  if (source != nullptr && std::ranges::count(model_.graph.inputs, source->tensor) > 0)
    size = model_.sizes.unknown();
  model_.sizes.set_name(size, given.name);
}

}  // namespace opweave::core
