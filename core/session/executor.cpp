#include "core/session/executor.hpp"

#include <fmt/format.h>

#include "core/build/promotion.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/arguments.hpp"
#include "core/session/bound_call.hpp"

namespace opweave::core {
namespace {

using Remedies = std::vector<Remedy>;

Operand restructure(const Value& like, const Operand*& next) {
  if (!like.is_list()) return *next++;
  return Operand::of_list(
      mapped(like.items(), [&](auto& item) { return restructure(item, next); }));
}

}  // namespace

std::optional<Layout> Recording::layout_of(const Value& value, const Model& model) const {
  std::optional<Layout> own = layout;
  if (!own || !type.is_recorded || !value.is_tensor()) return own;
  const std::optional<Shape>& shape = model[value.tensor()].type.shape;
  for (size_t i = 0; shape && shape->size() == own->sizes.size() && i < shape->size(); ++i) {
    if ((*shape)[i] != own->sizes[i] && model.sizes.only_from((*shape)[i], Sizes::Origin::input))
      own->sizes[i] = (*shape)[i];
  }
  return own;
}

class Executor::Execution : public BoundCall {
 public:
  Execution(Executor& executor, const Operation& operation)
      : executor_(executor), operation_(operation) {}

  Operand run() {
    const Signature* signature = registry_.signature(operation_.op);
    if (signature == nullptr) return run_unknown();
    if (signature->returns.empty() && !signature->writes() &&
        registry_.rows(signature->name).effects.empty()) {
      step().outcome = Step::Outcome::dropped;
      return {};
    }
    return run(*signature);
  }

 private:
  Step& step() { return emitter_.journal().report.steps[emitter_.journal().step]; }

  Values read_arguments() {
    return mapped(operation_.arguments, [&](const Operand& each) { return store_.read(each); });
  }

  Operand run(const Signature& signature) {
    Operand result;
    const auto declined = catch_decline([&] {
      prepare(signature);
      result = signature.writes() || (effects != nullptr && !effects->writes.empty())
                   ? run_writing()
                   : run_pure();
    });
    if (!declined) return result;
    // What it would have written is not known, so this counts even if its results are unused.
    return refuse(unsupported({declined->what()}, declined->help()), signature.writes());
  }

  Operand refuse(Diagnostic diagnostic, bool is_certain) {
    if (is_certain) store_.failures().insist(diagnostic);
    return store_.hold(one_or_list(
        store_.failures().stand_in(std::move(diagnostic), read_arguments(), recorded_types())));
  }

  Diagnostic unsupported(std::vector<std::string> reasons, std::string help,
                         Remedies remedies = {}) {
    step().outcome = Step::Outcome::failed;
    std::string arguments;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      arguments += fmt::format("{}{} = {}", i > 0 ? ", " : "", call.signature->parameters[i].name,
                               emitter_.describe(call.arguments[i]));
    }
    if (!arguments.empty()) reasons.insert(reasons.begin(), "arguments: " + arguments);
    if (!registry_.fallbacks().empty())
      std::erase_if(remedies,
                    [](const Remedy& each) { return each.code == Remedy::Code::fallback; });
    return {.code = "unsupported-op",
            .message = fmt::format("cannot translate {} to opset {}", operation_.op,
                                   emitter_.model().opset),
            .details = std::move(reasons),
            .help = std::move(help),
            .remedies = std::move(remedies)};
  }

  Operand run_unknown() {
    Signature& guess = executor_.guessed_signatures_.emplace_back();
    guess.name = operation_.op;
    guess.positional_count = operation_.arguments.size();
    guess.returns.resize(operation_.results.size());
    for (size_t i = 0; i < operation_.arguments.size(); ++i) {
      const bool is_named = i < operation_.keywords.size() && !operation_.keywords[i].empty();
      guess.parameters.push_back(
          {.name = is_named ? std::string(operation_.keywords[i]) : fmt::format("arg{}", i)});
    }
    const bool has_results = std::ranges::any_of(operation_.results, [](const Recording& each) {
      return !each.type.is_unused || each.type.kind != Value::Kind::none;
    });
    const bool is_op =
        !operation_.op.starts_with("python::") && !operation_.op.starts_with("higher_order::");
    if (!registry_.fallbacks().empty() && has_results && is_op) {
      emitter_.journal().warn("unknown-signature",
                              "the signature of " + operation_.op +
                                  " is unknown, so it is taken to write and alias nothing",
                              "declare it under 'signatures' in a plugin");
      return run(guess);
    }
    call = {&guess, read_arguments()};
    if (!is_op)
      return refuse(
          unsupported({"it is no operator, and has no ONNX form"}, "export the model without it"),
          true);
    Remedies remedies = {{Remedy::Code::new_plugin}};
    if (has_results) remedies.push_back({Remedy::Code::fallback});
    const char* reason =
        has_results
            ? "no plugin knows this op"
            : "it has no results, so it must write something, but no plugin gives its signature";
    return refuse(unsupported({reason}, "", remedies), true);
  }

  void bind_to(const Signature& signature, const Arguments& arguments) {
    call = bind(emitter_, signature, arguments);
    rows = &registry_.rows(signature.name);
    const auto found = std::ranges::find_if(rows->effects, [&](const Row* row) {
      return first_unmet(emitter_.builder(), row->when, call) == nullptr;
    });
    effects = found != rows->effects.end() ? *found : nullptr;
  }

  void prepare(const Signature& signature) {
    const Arguments arguments{read_arguments(), operation_.keywords};
    bind_to(signature, arguments);
    operands.resize(signature.parameters.size());
    for (size_t i = 0, next = 0; i < operation_.arguments.size(); ++i)
      operands[arguments.keyword(i).empty() ? next++ : *signature.position(arguments.keyword(i))] =
          operation_.arguments[i];
  }

  std::vector<Expected> recorded_types() const {
    std::vector<Expected> expected = mapped(operation_.results, &Recording::type);
    if (expected.empty() && call.signature != nullptr)
      expected.resize(call.signature->returns.size());
    return expected;
  }

  Value lower(const std::vector<Expected>& expected) {
    const bool is_recorded = std::ranges::any_of(
        expected, [](const Expected& each) { return each.kind != Value::Kind::none; });
    const bool returns_list = std::ranges::any_of(call.signature->returns, &Parameter::is_list);
    call.result_count = is_recorded || !returns_list || expected.size() > 1 ? expected.size() : 0;
    Failures& failures = store_.failures();
    if (failures.is_opaque(call.arguments))
      return one_or_list(failures.follow(call.arguments, expected));
    if (!operation_.autocast_device.empty() && !operation_.results.empty())
      apply_autocast(dispatcher_, *this, operation_.autocast_device,
                     operation_.results[0].type.dtype);

    RowSearch search{.rows = RowSearch::Rows::all_and_general,
                     .expected = is_recorded ? expected : std::vector<Expected>{}};
    std::optional<Value> result = dispatcher_.try_rows(call, search);
    step().outcome = search.fell_back ? Step::Outcome::fell_back : Step::Outcome::translated;
    if (!result) {
      std::vector<std::string> reasons;
      for (const Attempt& attempt : search.attempts)
        reasons.push_back(fmt::format("plugin '{}' ({}) declined: {}", attempt.plugin, attempt.row,
                                      attempt.reason));
      if (reasons.empty()) reasons.push_back("no plugin has a row for " + call.signature->name);
      const Remedies usual = {{Remedy::Code::other_plugin}, {Remedy::Code::fallback}};
      result = one_or_list(failures.stand_in(
          unsupported(std::move(reasons), search.help, search.help.empty() ? usual : Remedies{}),
          call.arguments, expected));
    }
    step().attempts = std::move(search.attempts);
    // A pattern may yet take in an op that has failed.
    dispatcher_.patterns().note_producer(call, *result);
    return *result;
  }

  // Such an op counts in the storage, not in the tensor that it is given.
  void address_storage() {
    const std::optional<size_t> position = call.signature->position("storage_offset");
    if (!rows->say(Fact::addresses_storage) || !position || operands[0].tensor == nullptr) return;
    const View& view = *operands[0].tensor->view;
    Sizes& sizes = emitter_.model().sizes;
    Value& offset = call.arguments[*position];
    // With a second tensor it puts that into a copy of the first, which must be all of its storage.
    if (operands.size() > 1 && operands[1].tensor != nullptr) {
      if (view.parent != nullptr || is_contiguous(sizes, view.layout) != Verdict::yes ||
          view.layout->offset != 0)
        throw Declined("'self' must be a contiguous tensor that is no view",
                       "pass self.contiguous().clone()");
      if (offset.is_none()) offset = Value::integer(0);
      return;
    }
    Reference whole{view.storage->base};
    const auto order = dense_order(sizes, whole.view->layout);
    if (!order || !view.layout)
      throw Declined("how its tensor lies in memory is not known, or has gaps",
                     "call it on a clone()");
    offset = sizes.subtract(offset.is_none() ? view.layout->offset : offset.size(),
                            whole.view->layout->offset);
    operands[0] = executor_.execute(
        {"opweave::storage", {{.tensor = &whole}, {Shape(order->begin(), order->end())}}});
    call.arguments[0] = store_.read(operands[0]);
  }

  Operand run_pure() {
    // ONNX tensors have no strides, so only the front end can tell them.
    if (rows->say(Fact::reads_layout) && !operation_.results.empty() &&
        operation_.results[0].type.size)
      return {*operation_.results[0].type.size};
    address_storage();
    const Value result = lower(recorded_types());
    const Values leaves = result.flattened();
    call.result_count = leaves.size();
    Operands held;
    for (size_t i = 0; i < leaves.size(); ++i) {
      held.push_back(hold_result(store_, *this, leaves[i],
                                 leaves.size() == operation_.results.size()
                                     ? operation_.results[i].layout_of(leaves[i], emitter_.model())
                                     : std::nullopt,
                                 result.is_list() ? std::optional(i) : std::nullopt,
                                 step().outcome == Step::Outcome::failed));
    }
    const Operand* next = held.data();
    return restructure(result, next);
  }

  void become(const PureForm& form, const Operands& targets) {
    Arguments arguments;
    Operands sources(form.sources.size());
    for (size_t i = 0; i < form.sources.size(); ++i) {
      const Parameter& parameter = form.signature->parameters[i];
      Value value = form.sources[i] ? call.arguments[*form.sources[i]]
                                    : parameter.default_value.value_or(Value());
      // An op that can compute in any dtype does so in its destination's.
      const bool is_open = !form.sources[i] || value.is_none();
      if (parameter.name == "dtype" && is_open && targets.size() == 1 &&
          !registry_.rows(form.signature->name).say(Fact::casts_result))
        value = dtype_of(targets[0].tensor->view->value, emitter_.model());
      if (form.sources[i]) sources[i] = operands[*form.sources[i]];
      arguments.values.push_back(std::move(value));
    }
    bind_to(*form.signature, arguments);
    operands = std::move(sources);
  }

  Operand run_writing() {
    const Signature& signature = *call.signature;
    Operands targets;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Parameter& parameter = signature.parameters[i];
      if (parameter.is_written ||
          (effects != nullptr && std::ranges::count(effects->writes, parameter.name) > 0))
        std::ranges::copy_if(operands[i].flattened(), std::back_inserter(targets),
                             &Operand::tensor);
    }
    if (targets.empty() && !signature.writes()) return run_pure();
    Operands returned(signature.returns.size());
    std::vector<size_t> fresh;
    for (size_t i = 0; i < returned.size(); ++i) {
      const auto same =
          std::ranges::find(signature.parameters, signature.returns[i].alias, &Parameter::alias);
      if (signature.returns[i].is_written && same != signature.parameters.end()) {
        returned[i] = operands[same - signature.parameters.begin()];
      } else {
        fresh.push_back(i);
      }
    }

    if (fresh.empty() && rows->candidates.empty()) {
      const auto [known, is_new] = executor_.pure_forms_.try_emplace(&signature);
      if (is_new) known->second = find_pure_form(registry_, signature);
      if (known->second) become(*known->second, targets);
      // `unsqueeze_` and the like change which view the tensor is, and none of its elements.
      const bool is_view_op =
          !call.signature->returns.empty() && !call.signature->returns[0].alias.empty();
      if (known->second && is_view_op && targets.size() == 1) {
        const Operand view = run_pure();
        targets[0].tensor->view = view.tensor->view;
        return targets[0];
      }
    }
    return one_or_list(lower_and_write(targets, fresh, std::move(returned)));
  }

  // The translation gives the results at `fresh`, then a new value for each target.
  Operands lower_and_write(const Operands& targets, const std::vector<size_t>& fresh,
                           Operands returned) {
    const std::vector<Expected> recorded = recorded_types();
    const bool is_one_to_one = recorded.size() == returned.size();
    std::vector<Expected> expected;
    for (const size_t i : fresh) expected.push_back(is_one_to_one ? recorded[i] : Expected{});
    if (!is_one_to_one && !fresh.empty() && fresh.size() == returned.size()) expected = recorded;
    const size_t first_write = expected.size();
    for (size_t i = 0; i < targets.size(); ++i) {
      Expected& target =
          expected.emplace_back(expected_like(targets[i].tensor->view->value, emitter_.model()));
      target.is_dtype_a_default = true;
      // An `out=` tensor is resized to fit.
      if (fresh.empty() && recorded.size() == targets.size() && recorded[i].shape)
        std::tie(target.shape, target.is_recorded) =
            std::tie(recorded[i].shape, recorded[i].is_recorded);
    }

    const Values results = lower(expected).flattened();
    if (results.size() != expected.size())
      throw Declined("its translation must give a new value for each written argument");
    for (size_t i = 0; i < targets.size(); ++i)
      store(targets[i], results[first_write + i], expected[first_write + i]);
    if (first_write != fresh.size()) returned.assign(first_write, {});
    for (size_t i = 0; i < first_write; ++i)
      returned[first_write == fresh.size() ? fresh[i] : i] = store_.hold(results[i]);
    return returned;
  }

  void store(const Operand& target, const Value& value, const Expected& expected) {
    const View& view = *target.tensor->view;
    const Type old = emitter_.model()[view.value.tensor()].type;
    const Type now = emitter_.model()[value.tensor()].type;
    const auto differ = [](Size a, Size b) { return a != b && (a.is_static() || b.is_static()); };
    // A static size that is written to a dynamic one only tells more about it.
    const bool keeps_shape = expected.is_recorded && expected.shape && old.shape &&
                             std::ranges::equal(*expected.shape, *old.shape, std::equal_to());
    const bool is_resized = !keeps_shape && old.shape && now.shape &&
                            !std::ranges::equal(*old.shape, *now.shape, std::not_fn(differ));
    if (!is_resized) return store_.write(target, value, rows->say(Fact::fills));
    // What other views of the old memory then hold depends on whether it had room.
    Memory& memory = store_.memory();
    const Reference* resized = memory.allocate(value, {});
    if (std::ranges::count(*old.shape, Size(0)) == 0) memory.entangle(*target.tensor, *resized);
    const DType dtype = dtype_of(view.value, emitter_.model());
    target.tensor->view = resized->view;
    memory.overwrite(*resized->view->storage, to_tensor(emitter_, value, dtype));
  }

  Executor& executor_;
  const Operation& operation_;
  Store& store_ = executor_.store_;
  Dispatcher& dispatcher_ = store_.dispatcher();
  Emitter& emitter_ = store_.emitter();
  Registry& registry_ = dispatcher_.registry();
};

Operand Executor::execute(const Operation& operation) { return Execution(*this, operation).run(); }

}  // namespace opweave::core
