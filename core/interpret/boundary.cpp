#include "core/interpret/boundary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/finish/state.hpp"
#include "core/interpret/assumptions.hpp"
#include "core/lower/conversions.hpp"
#include "core/lower/emit.hpp"
#include "core/lower/optionals.hpp"

namespace opweave::core {
namespace {

using Role = torch::Input::Role;
// A tensor literal up to this size is folded like any constant; a larger one is treated as a
// weight.
constexpr int64_t most_literal_elements = 4096;

void check_names(const std::vector<std::string>& given, size_t count, const char* what) {
  if (given.size() > count)
    throw Error(
        fmt::format("{} {} names are given, but the model has {}", given.size(), what, count));
  std::set<std::string_view> seen;
  for (const std::string& name : given) {
    if (name.empty()) throw Error(fmt::format("an {} name is empty", what));
    if (!seen.insert(name).second)
      throw Error(fmt::format("the {} name '{}' is given twice", what, name));
  }
}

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

class Boundary {
 public:
  Boundary(Interpreter& interpreter, const std::set<size_t>& state)
      : interpreter_(interpreter),
        program_(interpreter.program),
        lowering_(interpreter.lowering),
        options_(lowering_.options),
        state_(state),
        storages_(program_.inputs.size()),
        user_inputs_(program_.inputs.size()) {}

  std::set<size_t> lower() {
    lowering_.step = no_step;
    settle_axes(interpreter_);
    bind_inputs();
    const Slots results = interpreter_.run(program_.graph);
    check_input_sizes(interpreter_, user_inputs_);
    check_guards(interpreter_, user_inputs_);
    collect_user_outputs(results);
    collect_state(results);
    if (options_.expose_intermediates) collect_intermediates();
    finish();
    if (options_.expose_state || state_.empty() ||
        lowering_.model.graph.outputs.size() != values_.size())
      return written_;
    std::vector<Update> updates;
    for (const auto& [position, output] : updated_)
      updates.push_back({state_inputs_.at(position), lowering_.model.graph.outputs[output]});
    const std::vector<bool> is_state = find_state(lowering_.model, user_output_count_, updates);
    std::set<size_t> state;
    for (size_t i = 0; i < updates.size(); ++i) {
      if (is_state[i]) state.insert(updated_[i].first);
    }
    return state;
  }

 private:
  const torch::Variable& variable(size_t input) const {
    return program_[std::get<torch::VariableId>(program_.graph.inputs[input].value)];
  }

  void bind_inputs() {
    const std::vector<std::string> names = user_input_names(program_, options_);
    auto name = names.begin();
    // The user's inputs come first, in their order.
    for (const bool is_user : {true, false}) {
      for (size_t i = 0; i < program_.inputs.size(); ++i) {
        const Role role = program_.inputs[i].role;
        if (role == Role::unused || (role == Role::user) != is_user) continue;
        Slot slot;
        const auto declined =
            catch_decline([&] { slot = is_user ? add_input(i, *name++) : add_weight(i); });
        if (declined) {
          interpreter_.failures.insist(
              {.code = "unsupported-input",
               .message =
                   fmt::format("cannot take '{}': {}", program_.inputs[i].name, declined->what())});
          slot = interpreter_.hold(
              interpreter_.failures.follow({}, {interpreter_.recorded.expected(variable(i))})[0]);
        }
        interpreter_[std::get<torch::VariableId>(program_.graph.inputs[i].value)] = slot;
        if (is_user)
          user_inputs_[i] = slot.tensor != nullptr ? slot.tensor->view->value : slot.value;
        if (state_.contains(i)) state_inputs_[i] = lowering_.builder.inputs().back();
        if (slot.tensor != nullptr) storages_[i] = slot.tensor->view->storage;
      }
    }
  }

  Slot add_input(size_t position, const std::string& name) {
    const torch::Variable& recorded = variable(position);
    const TensorId id = lowering_.builder.add_input({});
    lowering_.model[id].name = name;
    const Value value = refine(lowering_, id, {interpreter_.recorded.expected(recorded)});
    return interpreter_.hold(value, &recorded);
  }

  Slot add_weight_input(size_t position) {
    Slot slot = add_input(position, program_.inputs[position].name);
    lowering_.model[lowering_.builder.inputs().back()].is_weight = true;
    return slot;
  }

  Slot add_weight(size_t position) {
    const torch::Input& input = program_.inputs[position];
    // A weight that is to be an input need not have data.
    if (!input.data) return add_weight_input(position);
    const TensorData& data = *input.data;
    std::vector<size_t>& sharers = by_blob_[data.blob.get()];
    for (const size_t other : sharers) {
      const TensorData& known = *program_.inputs[other].data;
      if (std::tie(known.dtype, known.offset, known.shape, known.strides) ==
          std::tie(data.dtype, data.offset, data.shape, data.strides)) {
        return interpreter_.evaluate(program_.graph.inputs[other]);
      }
    }
    const Slot slot = hold_weight(position);
    for (const size_t other : sharers) {
      const Slot known = interpreter_.evaluate(program_.graph.inputs[other]);
      if (may_overlap(data, *program_.inputs[other].data))
        interpreter_.memory.entangle(*known.tensor, *slot.tensor);
    }
    if (data.element_count() > 0) sharers.push_back(position);
    return slot;
  }

  Slot hold_weight(size_t position) {
    const torch::Input& input = program_.inputs[position];
    auto weights = input.role >= Role::constant ? Options::Weights::initializers : options_.weights;
    if (state_.contains(position) && weights != Options::Weights::inputs)
      weights = options_.expose_state ? Options::Weights::inputs : Options::Weights::overridable;
    if (weights == Options::Weights::inputs) return add_weight_input(position);
    const auto data = is_complex(input.data->dtype) ? as_pairs(*input.data) : input.data;
    Builder& builder = lowering_.builder;
    TensorId id = no_tensor;
    if (weights == Options::Weights::overridable) {
      id = builder.add_input({data->dtype, Shape(data->shape.begin(), data->shape.end())});
      lowering_.model[id] = {builder.type(id), input.name, data, true};
    } else {
      const bool is_literal =
          input.role >= Role::constant && data->element_count() <= most_literal_elements;
      id = is_literal ? builder.add_constant(data) : builder.add_weight(data, input.name);
    }
    return interpreter_.hold(data == input.data ? Value(id) : unpack_complex(lowering_, id),
                             &variable(position));
  }

  void collect_user_outputs(const Slots& results) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (program_.outputs[i].role != torch::Output::Role::user) continue;
      for (const Value& value : interpreter_.read(results[i]).flattened()) {
        if (value.is_none()) continue;
        values_.push_back(value);
        names_.push_back(program_.outputs[i].name);
      }
    }
    user_output_count_ = names_.size();
    for (size_t i = 0; i < names_.size(); ++i) {
      if (names_[i].empty())
        names_[i] = names_.size() == 1 ? "output" : fmt::format("output_{}", i);
    }
  }

  void collect_state(const Slots& results) {
    std::vector<std::pair<size_t, Value>> updates;
    for (size_t i = 0; i < results.size(); ++i) {
      const auto input =
          std::ranges::find(program_.inputs, program_.outputs[i].name, &torch::Input::name);
      if (program_.outputs[i].role == torch::Output::Role::new_state &&
          input != program_.inputs.end()) {
        updates.emplace_back(input - program_.inputs.begin(), interpreter_.read(results[i]));
      }
    }
    for (const auto& [position, value] : updates) {
      Reference whole{storages_[position] != nullptr ? storages_[position]->base : nullptr};
      if (whole.view != nullptr) interpreter_.write({.tensor = &whole}, value);
    }

    std::set<const Storage*> seen;
    for (size_t i = 0; i < storages_.size(); ++i) {
      Storage* storage = storages_[i];
      if (storage == nullptr || (storage->version == 0 && !Memory::uncertain_writer(*storage)) ||
          !seen.insert(storage).second)
        continue;
      const torch::Input& input = program_.inputs[i];
      if (input.role == Role::literal) continue;
      const bool is_exposed = options_.expose_state == true;
      if (input.role != Role::user && (is_exposed || input.role != Role::parameter))
        written_.insert(i);
      const bool has_step = storage->version > 0 && storage->writer < lowering_.report.steps.size();
      if (is_exposed || state_.contains(i)) {
        Reference whole{storage->base};
        updated_.emplace_back(i, values_.size());
        values_.push_back(interpreter_.read({.tensor = &whole}));
        names_.push_back(input.name + ".updated");
        if (!is_exposed) {
          lowering_.report.diagnostics.push_back(
              {.severity = Diagnostic::Severity::warning,
               .code = "kept-state",
               .message = fmt::format("'{0}' is state: feed the output '{0}.updated' to the input "
                                      "'{0}' of the next run",
                                      input.name),
               .step = has_step ? std::optional(storage->writer) : std::nullopt,
               .help = "pass --reset-state to start each run afresh"});
        }
        continue;
      }
      lowering_.report.diagnostics.push_back(
          {.severity = Diagnostic::Severity::warning,
           .code = "dropped-write",
           .message =
               fmt::format("the model writes to {} '{}', and that lasts only until the call ends",
                           input.role == Role::user ? "its input" : "its state", input.name),
           .step = has_step ? std::optional(storage->writer) : std::nullopt,
           .help = "pass --expose-state to get its new value as an output"});
    }
  }

  void collect_intermediates() {
    for (const auto& [name, value] : interpreter_.intermediates) {
      const TensorId id = value.tensor();
      if (!lowering_.builder.is_visible(id) || !lowering_.model[id].type.shape) continue;
      values_.push_back(value);
      names_.push_back("value." + name);
    }
  }

  void finish() {
    Model& model = lowering_.model;
    check_names(options_.output_names, names_.size(), "output");
    std::ranges::copy(options_.output_names, names_.begin());
    const auto declined = catch_decline([&] {
      // ONNX demands a rank of a tensor that a model returns, but not of an optional one.
      for (Value& value : values_) {
        if (value.kind() != Value::Kind::tensor || interpreter_.failures.is_opaque(value)) continue;
        const Type& type = model[value.tensor()].type;
        if (!type.shape && !type.is_optional && type.dtype != DType::unknown)
          value = to_optional(lowering_, value.tensor());
      }
      model.graph = end_graph(lowering_, values_);
    });
    if (declined) {
      interpreter_.failures.insist(
          {.code = "unsupported-output",
           .message = fmt::format("cannot return a value: {}", declined->what())});
      model.graph = lowering_.builder.end_graph({});
      return;
    }
    for (size_t i = 0; i < names_.size(); ++i) model[model.graph.outputs[i]].name = names_[i];
    for (const TensorId id : model.graph.inputs) {
      if (std::ranges::count(options_.output_names, model[id].name) > 0) {
        throw Error("'" + model[id].name + "' names both an input and an output");
      }
    }
    for (const AxisName& given : options_.output_axis_names) name_output_axis(given);
  }

  void name_output_axis(const AxisName& given) {
    Model& model = lowering_.model;
    std::optional<Shape>& shape =
        model[model.graph.outputs[find_position(given.value, names_, "output")]].type.shape;
    const int64_t rank = shape ? std::ssize(*shape) : 0;
    if (given.axis < -rank || given.axis >= rank)
      throw Error(fmt::format("output '{}' has no axis {}", given.value, given.axis));
    Size& size = (*shape)[(given.axis + rank) % rank];
    if (size.is_static()) {
      lowering_.report.diagnostics.push_back(
          {.severity = Diagnostic::Severity::warning,
           .code = "static-axis",
           .message = fmt::format("axis {} of output '{}' is fixed at {}, so it is not named '{}'",
                                  given.axis, given.value, size.value(), given.name)});
      return;
    }
    // A size that an input has keeps its name there.
    const Builder::Source* source = lowering_.builder.source(size);
    if (source != nullptr && std::ranges::count(model.graph.inputs, source->tensor) > 0)
      size = model.sizes.unknown();
    model.sizes.set_name(size, given.name);
  }

  Interpreter& interpreter_;
  const torch::Program& program_;
  Lowering& lowering_;
  const Options& options_;
  const std::set<size_t>& state_;
  /// Parallel to the program's inputs.
  std::vector<Storage*> storages_;
  std::map<const Blob*, std::vector<size_t>> by_blob_;
  Values user_inputs_;
  std::map<size_t, TensorId> state_inputs_;
  /// Positions among the program's inputs and the model's outputs.
  std::vector<std::pair<size_t, size_t>> updated_;
  size_t user_output_count_ = 0;
  Values values_;
  std::vector<std::string> names_;
  std::set<size_t> written_;
};

}  // namespace

std::vector<std::string> user_input_names(const torch::Program& program, const Options& options) {
  std::vector<std::string> names;
  for (const torch::Input& input : program.inputs) {
    if (input.role == Role::user) names.push_back(input.name);
  }
  check_names(options.input_names, names.size(), "input");
  std::ranges::copy(options.input_names, names.begin());
  return names;
}

std::set<size_t> lower_program(Interpreter& interpreter, const std::set<size_t>& state) {
  return Boundary(interpreter, state).lower();
}

}  // namespace opweave::core
