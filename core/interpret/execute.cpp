// Runs one op: reads its arguments, lowers it as a pure op, and records what it aliases and writes.
#include <fmt/format.h>

#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/interpret/interpreter.hpp"
#include "core/lower/conditions.hpp"
#include "core/lower/conversions.hpp"
#include "core/lower/invoke.hpp"
#include "core/lower/patterns.hpp"

namespace opweave::core {
namespace {

Slot restructure(const Value& like, const Slot*& next) {
  if (!like.is_list()) return *next++;
  Slots items;
  for (const Value& item : like.items()) items.push_back(restructure(item, next));
  return Slot::of_list(std::move(items));
}

Slot one_or_list(Slots slots) {
  return slots.size() == 1 ? slots[0] : Slot::of_list(std::move(slots));
}

class Execution {
 public:
  Execution(Interpreter& interpreter, const Operation& operation)
      : interpreter_(interpreter), lowering_(interpreter.lowering), operation_(operation) {}

  Slot run() {
    const Signature* signature = lowering_.registry.signature(operation_.op);
    if (signature == nullptr) return run_unknown();
    if (signature->returns.empty() && !signature->writes() &&
        lowering_.registry.rows(signature->name).effects.empty()) {
      step().outcome = Step::Outcome::dropped;
      return {};
    }
    return run(*signature);
  }

 private:
  Step& step() { return lowering_.report.steps[lowering_.step]; }

  Slot run(const Signature& signature) {
    Slot result;
    const auto declined = catch_decline([&] {
      prepare(signature);
      result = signature.writes() || (effects_ != nullptr && !effects_->writes.empty())
                   ? run_writing()
                   : run_pure();
    });
    if (!declined) return result;
    // What it would have written is not known, so this counts even if its results are unused.
    return refuse(declined->what(), declined->help(), signature.writes());
  }

  Slot refuse(const std::string& reason, const std::string& help, bool is_certain) {
    Diagnostic diagnostic = unsupported({reason}, help);
    if (is_certain) interpreter_.failures.insist(diagnostic);
    step().outcome = Step::Outcome::failed;
    const Value arguments = interpreter_.read(Slot::of_list(operation_.arguments));
    const Values results = interpreter_.failures.stand_in(std::move(diagnostic), arguments.items(),
                                                          recorded_results());
    return interpreter_.hold(results.size() == 1 ? results[0] : results);
  }

  Diagnostic unsupported(std::vector<std::string> reasons, std::string help) const {
    std::string arguments;
    for (size_t i = 0; i < call_.arguments.size(); ++i) {
      arguments += fmt::format("{}{} = {}", i > 0 ? ", " : "", call_.signature->parameters[i].name,
                               lowering_.describe(call_.arguments[i]));
    }
    if (!arguments.empty()) reasons.insert(reasons.begin(), "arguments: " + arguments);
    return {.code = "unsupported-op",
            .message = fmt::format("cannot translate {} to opset {}", operation_.op,
                                   lowering_.model.opset),
            .step = lowering_.step,
            .details = std::move(reasons),
            .help = std::move(help)};
  }

  Slot run_unknown() {
    Signature& guess = interpreter_.guessed_signatures.emplace_back();
    guess.name = operation_.op;
    guess.positional_count = operation_.arguments.size();
    guess.returns.resize(operation_.results.size());
    for (size_t i = 0; i < operation_.arguments.size(); ++i) {
      const bool is_named = i < operation_.keywords.size() && !operation_.keywords[i].empty();
      guess.parameters.push_back(
          {.name = is_named ? std::string(operation_.keywords[i]) : fmt::format("arg{}", i)});
    }
    const bool has_results = std::ranges::any_of(operation_.results, std::identity{});
    const bool is_op =
        !operation_.op.starts_with("python::") && !operation_.op.starts_with("higher_order::");
    if (lowering_.registry.fallbacks().empty() || !has_results || !is_op) {
      call_ = {&guess, interpreter_.read(Slot::of_list(operation_.arguments)).items()};
      if (!is_op)
        return refuse("it is no operator, and has no ONNX form", "export the model without it",
                      true);
      return refuse(
          has_results
              ? "no plugin knows this op"
              : "it has no results, so it must write something, but no plugin gives its signature",
          std::string("install or write a plugin for it ('opweave plugin new DIR')") +
              (has_results ? ", or pass --fallback aten" : ""),
          true);
    }
    lowering_.warn("unknown-signature",
                   "the signature of " + operation_.op +
                       " is unknown, so it is taken to write and alias nothing",
                   "declare it under 'signatures' in a plugin");
    return run(guess);
  }

  void prepare(const Signature& signature) {
    Arguments arguments{.keywords = operation_.keywords};
    for (const Slot& slot : operation_.arguments)
      arguments.values.push_back(interpreter_.read(slot));
    call_ = bind(lowering_, signature, arguments);
    slots_.resize(signature.parameters.size());
    for (size_t i = 0, next = 0; i < operation_.arguments.size(); ++i) {
      slots_[arguments.keyword(i).empty() ? next++ : *signature.position(arguments.keyword(i))] =
          operation_.arguments[i];
    }
    find_effects();
  }

  void find_effects() {
    effects_ = nullptr;
    for (const Row* row : lowering_.registry.rows(call_.signature->name).effects) {
      if (effects_ == nullptr && first_unmet(lowering_, row->when, call_) == nullptr)
        effects_ = row;
    }
  }

  std::vector<Expected> recorded_results() const {
    std::vector<Expected> expected;
    for (const torch::Variable* variable : operation_.results) {
      expected.push_back(variable != nullptr ? interpreter_.recorded.expected(*variable)
                                             : Expected{});
      interpreter_.recorded.doubt(expected.back(), call_.arguments, lowering_.model);
      expected.back().is_unused =
          variable == nullptr ||
          (operation_.results.size() > 1 &&
           !interpreter_.is_used[variable - interpreter_.program.variables.data()]);
    }
    return expected;
  }

  Value lower(std::vector<Expected> expected) {
    const bool is_recorded = std::ranges::any_of(
        expected, [](const Expected& each) { return each.kind != Value::Kind::none; });
    const bool returns_list = std::ranges::any_of(call_.signature->returns, &Parameter::is_list);
    call_.result_count = is_recorded || !returns_list || expected.size() > 1 ? expected.size() : 0;
    const auto stand_in = [](const Values& values) {
      return values.size() == 1 ? values[0] : values;
    };
    if (interpreter_.failures.is_opaque(call_.arguments))
      return stand_in(interpreter_.failures.follow(call_.arguments, expected));
    if (!interpreter_.autocast_device.empty() && !operation_.results.empty())
      apply_autocast(interpreter_, call_, operation_.results[0]);

    Request request{.rows = Request::Rows::all_and_general,
                    .expected = is_recorded ? expected : std::vector<Expected>{}};
    const std::optional<Value> result = try_dispatch(lowering_, call_, request);
    step().attempts = request.attempts;
    if (result) {
      step().outcome = request.fell_back ? Step::Outcome::fell_back : Step::Outcome::translated;
      note_producer(lowering_, call_, *result);
      return *result;
    }
    step().outcome = Step::Outcome::failed;
    std::vector<std::string> reasons;
    for (const Attempt& attempt : request.attempts) {
      reasons.push_back(fmt::format("plugin '{}' ({}) declined: {}", attempt.plugin, attempt.row,
                                    attempt.reason));
    }
    if (reasons.empty()) reasons.push_back("no plugin has a row for " + call_.signature->name);
    const std::string help = request.help.empty() ? usual_help(request) : request.help;
    // A pattern may yet take the op in.
    const Value failed = stand_in(interpreter_.failures.stand_in(
        unsupported(std::move(reasons), help), call_.arguments, expected));
    note_producer(lowering_, call_, failed);
    return failed;
  }

  std::string usual_help(const Request& request) const {
    std::string help = "load a plugin that translates it";
    const bool needs_static = std::ranges::any_of(request.attempts, [](const Attempt& attempt) {
      return attempt.reason.find("static") != std::string::npos;
    });
    if (needs_static) help = "give the dynamic axis a size with --fix-axis, or " + help;
    return lowering_.options.fallback.empty() ? help + ", or pass --fallback aten" : help;
  }

  // The parameter that the results are views of, by the row or else by the signature.
  std::optional<size_t> aliased_parameter() const {
    const Signature& signature = *call_.signature;
    if (effects_ != nullptr && !effects_->aliases.empty())
      return signature.position(effects_->aliases);
    if (signature.returns.empty() || signature.returns[0].alias.empty()) return std::nullopt;
    const auto found =
        std::ranges::find(signature.parameters, signature.returns[0].alias, &Parameter::alias);
    return found == signature.parameters.end()
               ? std::nullopt
               : std::optional<size_t>(found - signature.parameters.begin());
  }

  Verdict is_unchanged(const View& from, const Value& result, const torch::Variable* to) const {
    if (dtype_of(from.value, lowering_.model) != dtype_of(result, lowering_.model))
      return Verdict::no;
    if (from.recorded != nullptr && to != nullptr && from.recorded->layout && to->layout &&
        from.recorded->layout->device != to->layout->device) {
      return Verdict::no;
    }
    const Value* format = call_.argument("memory_format");
    if (format == nullptr || format->is_none() || format->same_as(Value::string("preserve_format")))
      return Verdict::yes;
    return interpreter_.memory.strides().has_same_strides(from.recorded, to);
  }

  Verdict is_view(const View& from, const Value& result, const torch::Variable* to) {
    const std::string condition = effects_ != nullptr ? effects_->aliases_if : "";
    if (condition.empty()) return Verdict::yes;
    if (condition == "viewable")
      return interpreter_.memory.strides().is_viewable(from.recorded, to);
    if (condition == "contiguous")
      return interpreter_.memory.strides().is_contiguous(from.recorded);
    if (condition == "unchanged") return is_unchanged(from, result, to);
    Value answer;
    if (effects_->asks_library_about_aliasing()) {
      catch_decline(
          [&] { answer = call_function(lowering_, *effects_->plugin, condition, call_); });
    }
    if (!answer.is_constant_number()) return Verdict::depends;
    return answer.size() == 0 ? Verdict::no : Verdict::yes;
  }

  Slot hold_result(const Value& result, const torch::Variable* recorded,
                   std::optional<size_t> position) {
    const std::optional<size_t> aliased = result.is_tensor() ? aliased_parameter() : std::nullopt;
    if (!aliased) return interpreter_.hold(result, recorded);
    const Slot& argument = slots_[*aliased];
    const std::optional<size_t> item =
        argument.list ? std::optional(position.value_or(0)) : std::nullopt;
    Reference* parent =
        item && *item < argument.list->size() ? (*argument.list)[*item].tensor : argument.tensor;
    const Verdict verdict =
        parent != nullptr ? is_view(*parent->view, result, recorded) : Verdict::no;
    if (verdict != Verdict::yes) {
      Slot copy = interpreter_.hold(result, recorded);
      if (verdict == Verdict::depends) interpreter_.memory.entangle(*parent, *copy.tensor);
      return copy;
    }
    // Such an op returns its very argument.
    if (effects_ != nullptr && effects_->aliases_if == "unchanged") return {.tensor = parent};
    // A view that failed is not what its inverse expects; a write must take it again, and fail too.
    const bool has_inverse =
        effects_ != nullptr && effects_->inverse && step().outcome != Step::Outcome::failed;
    const Row* inverse = has_inverse ? effects_ : nullptr;
    return {.tensor = interpreter_.memory.add_view(
                *parent, {call_, *aliased, item, position, inverse}, result, recorded)};
  }

  // These ops count in the storage, not in the tensor that they are given.
  void address_storage() {
    const std::string_view op = without_overload(call_.signature->name);
    if (op != "aten::as_strided" && op != "aten::as_strided_copy" &&
        op != "aten::as_strided_scatter")
      return;
    const View* view = slots_[0].tensor != nullptr ? slots_[0].tensor->view : nullptr;
    if (view == nullptr) return;
    Value& offset = call_.arguments[*call_.signature->position("storage_offset")];
    if (view->parent == nullptr &&
        interpreter_.memory.strides().is_contiguous(view->recorded) == Verdict::yes &&
        view->recorded->layout->offset == 0 && op == "aten::as_strided_scatter") {
      if (offset.is_none()) offset = Value::integer(0);
      return;
    }
    if (op == "aten::as_strided_scatter")
      throw Declined("'self' must be a contiguous tensor that is no view",
                     "pass self.contiguous().clone()");
    const auto [storage, own_offset] = whole_storage(interpreter_, slots_[0]);
    const Size start =
        interpreter_.recorded.size(view->storage->base->recorded->layout->offset).value_or(0);
    offset =
        lowering_.builder.sizes().subtract(offset.is_none() ? own_offset : offset.size(), start);
    slots_[0] = storage;
    call_.arguments[0] = interpreter_.read(storage);
  }

  // ONNX tensors have no strides, so only the recording can tell them.
  std::optional<Size> recorded_layout_size() const {
    const std::string_view op = call_.signature->name;
    if (op != "aten::sym_stride.int" && op != "aten::sym_storage_offset") return std::nullopt;
    const torch::Variable* result = operation_.results.empty() ? nullptr : operation_.results[0];
    if (result == nullptr || !result->size) return std::nullopt;
    return interpreter_.recorded.size(*result->size);
  }

  Slot run_pure() {
    if (const std::optional<Size> size = recorded_layout_size()) {
      step().outcome = Step::Outcome::translated;
      return {*size};
    }
    address_storage();
    const Value result = lower(recorded_results());
    const Values leaves = result.flattened();
    call_.result_count = leaves.size();
    Slots slots;
    for (size_t i = 0; i < leaves.size(); ++i) {
      const torch::Variable* recorded =
          leaves.size() == operation_.results.size() ? operation_.results[i] : nullptr;
      slots.push_back(
          hold_result(leaves[i], recorded, result.is_list() ? std::optional(i) : std::nullopt));
    }
    const Slot* next = slots.data();
    return restructure(result, next);
  }

  void become(const PureForm& form, const Slots& targets) {
    Arguments arguments;
    Slots slots(form.sources.size());
    for (size_t i = 0; i < form.sources.size(); ++i) {
      const Parameter& parameter = form.signature->parameters[i];
      Value value = form.sources[i] ? call_.arguments[*form.sources[i]]
                                    : parameter.default_value.value_or(Value());
      // An op that can compute in any dtype does so in its destination's.
      const bool is_open = !form.sources[i] || value.is_none();
      if (parameter.name == "dtype" && is_open && targets.size() == 1 &&
          !operation_.op.starts_with("aten::linalg_")) {
        value = dtype_of(targets[0].tensor->view->value, lowering_.model);
      }
      if (form.sources[i]) slots[i] = slots_[*form.sources[i]];
      arguments.values.push_back(std::move(value));
    }
    call_ = bind(lowering_, *form.signature, arguments);
    slots_ = std::move(slots);
    find_effects();
  }

  Slot run_writing() {
    const Signature& signature = *call_.signature;
    Slots targets;
    Slots returned(signature.returns.size());
    std::vector<size_t> fresh;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Parameter& parameter = signature.parameters[i];
      if (!parameter.is_written &&
          (effects_ == nullptr || std::ranges::count(effects_->writes, parameter.name) == 0))
        continue;
      std::ranges::copy_if(slots_[i].flattened(), std::back_inserter(targets), &Slot::tensor);
    }
    if (targets.empty() && !signature.writes()) return run_pure();
    for (size_t i = 0; i < returned.size(); ++i) {
      const auto same =
          std::ranges::find(signature.parameters, signature.returns[i].alias, &Parameter::alias);
      if (signature.returns[i].is_written && same != signature.parameters.end()) {
        returned[i] = slots_[same - signature.parameters.begin()];
      } else {
        fresh.push_back(i);
      }
    }

    if (fresh.empty() && lowering_.registry.rows(signature.name).candidates.empty()) {
      auto known = interpreter_.pure_forms.find(&signature);
      if (known == interpreter_.pure_forms.end())
        known = interpreter_.pure_forms
                    .emplace(&signature, find_pure_form(lowering_.registry, signature))
                    .first;
      if (known->second) become(*known->second, targets);
      // `unsqueeze_` and the like change which view the tensor is, and none of its elements.
      const bool is_view_op =
          !call_.signature->returns.empty() && !call_.signature->returns[0].alias.empty();
      if (known->second && is_view_op && targets.size() == 1) {
        const Slot view = run_pure();
        targets[0].tensor->view = view.tensor->view;
        return targets[0];
      }
    }
    return one_or_list(lower_and_write(targets, fresh, std::move(returned)));
  }

  // The translation gives the results at `fresh`, then a new value for each target.
  Slots lower_and_write(const Slots& targets, const std::vector<size_t>& fresh, Slots returned) {
    const std::vector<Expected> recorded = recorded_results();
    const bool is_one_to_one = recorded.size() == returned.size();
    std::vector<Expected> expected;
    for (const size_t i : fresh) expected.push_back(is_one_to_one ? recorded[i] : Expected{});
    if (!is_one_to_one && !fresh.empty() && fresh.size() == returned.size()) expected = recorded;
    const size_t first_write = expected.size();
    for (size_t i = 0; i < targets.size(); ++i) {
      expected.push_back(expected_like(targets[i].tensor->view->value, lowering_.model));
      expected.back().is_dtype_a_default = true;
      // An `out=` tensor is resized to fit.
      if (fresh.empty() && recorded.size() == targets.size() && recorded[i].shape)
        std::tie(expected.back().shape, expected.back().is_recorded) =
            std::pair(recorded[i].shape, true);
    }

    const Values results = lower(expected).flattened();
    if (results.size() != expected.size())
      throw Declined("its translation must give a new value for each written argument");
    const std::string_view op = without_overload(call_.signature->name);
    for (size_t i = 0; i < targets.size(); ++i)
      store(targets[i], results[first_write + i], op == "aten::fill" || op == "aten::zero");
    if (first_write != fresh.size()) returned.assign(first_write, {});
    for (size_t i = 0; i < first_write; ++i)
      returned[first_write == fresh.size() ? fresh[i] : i] = interpreter_.hold(results[i]);
    return returned;
  }

  void store(const Slot& target, const Value& value, bool is_uniform) {
    const View& view = *target.tensor->view;
    const Type old = lowering_.model[view.value.tensor()].type;
    const Type now = lowering_.model[value.tensor()].type;
    const auto differ = [](Size a, Size b) { return a != b && (a.is_static() || b.is_static()); };
    const bool is_resized =
        old.shape && now.shape && !std::ranges::equal(*old.shape, *now.shape, std::not_fn(differ));
    if (!is_resized) return interpreter_.write(target, value, is_uniform);
    // What other views of the old memory then hold depends on whether it had room.
    const Reference* resized = interpreter_.memory.allocate(value, nullptr);
    if (std::ranges::count(*old.shape, Size(0)) == 0)
      interpreter_.memory.entangle(*target.tensor, *resized);
    const DType dtype = dtype_of(view.value, lowering_.model);
    target.tensor->view = resized->view;
    interpreter_.memory.overwrite(*resized->view->storage, to_tensor(lowering_, value, dtype));
  }

  Interpreter& interpreter_;
  Lowering& lowering_;
  const Operation& operation_;
  Call call_;
  /// Parallel to the call's arguments.
  Slots slots_;
  const Row* effects_ = nullptr;
};

}  // namespace

Slot Interpreter::execute(const Operation& operation) { return Execution(*this, operation).run(); }

std::pair<Slot, Size> whole_storage(Interpreter& interpreter, const Slot& tensor) {
  const View& view = *tensor.tensor->view;
  View* base = view.storage->base;
  const auto order = interpreter.memory.strides().dense_order(base->recorded);
  const auto offset = view.recorded != nullptr && view.recorded->layout
                          ? interpreter.recorded.size(view.recorded->layout->offset)
                          : std::nullopt;
  if (!order || !offset)
    throw Declined("how its tensor lies in memory is not known, or has gaps",
                   "call it on a clone()");
  Reference whole{base};
  const Slot ordered =
      interpreter.execute({"aten::permute",
                           {{.tensor = &whole}, {Shape(order->begin(), order->end())}},
                           {},
                           {nullptr}});
  return {interpreter.execute({"aten::view", {ordered, {Shape{-1}}}, {}, {nullptr}}), *offset};
}

}  // namespace opweave::core
