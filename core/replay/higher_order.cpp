#include "core/replay/higher_order.hpp"

#include <fmt/format.h>

namespace opweave::core {
namespace {

using Blocks = std::span<const script::Block>;

Operands concatenated(Operands first, const Operands& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// By halves, as ONNX limits how deep branches nest.
Operands choose(Session& session, Size index, Blocks arms, const Operands& operands) {
  if (arms.size() == 1) return arms[0](operands);
  const size_t half = arms.size() / 2;
  const Size count = static_cast<int64_t>(half);
  return session.branch(
      Value::condition(session.sizes().less(index, count)),
      [&] { return choose(session, index, arms.first(half), operands); },
      [&] {
        return choose(session, session.sizes().subtract(index, count), arms.subspan(half),
                      operands);
      });
}

// Calls `body(*carried, *rows, *captured)` for each row, and stacks what it gives after the
// carried.
Operands scan(Session& session, const script::Block& body, const Operands& initial,
              const Operands& scanned, const Operands& captured) {
  if (scanned.empty()) return initial;
  Store& store = session.store();
  const auto round = [&](Size number, Operands arguments) {
    for (const Operand& tensor : scanned)
      arguments.push_back(
          store.hold(session.compute("aten::select.int", {store.read(tensor), Size(0), number})));
    const Operands results = body(concatenated(arguments, captured));
    const auto middle = results.begin() + std::min(std::ssize(initial), std::ssize(results));
    return Loop::Round{Value::boolean(true), {results.begin(), middle}, {middle, results.end()}};
  };
  return session.loop(
      {.limit = session.compute("aten::size.int", {store.read(scanned[0]), Size(0)}).size(),
       .initial = initial,
       .body = round});
}

// PyTorch's structured control flow, as the session's branches and loops.
Operands run_structured(Session& session, std::string_view name, const Operands& given,
                        Blocks blocks) {
  const bool is_pair = name == "cond" || name == "while_loop";
  if (given.size() < (is_pair || name == "scan" ? 4 : 3) || blocks.size() < (is_pair ? 2 : 1))
    throw Declined("it lacks arguments");
  const auto list = [&](size_t position) { return given[position].flattened(); };
  if (name == "cond")
    return session.branch(
        session.to_condition(given[0]), [&] { return blocks[0](list(3)); },
        [&] { return blocks[1](list(3)); });
  if (name == "switch") {
    const Value index = session.store().read(given[0]);
    return choose(session,
                  (index.is_tensor() ? session.compute("aten::item", {index}) : index).size(),
                  blocks, list(2));
  }
  if (name == "scan") return scan(session, blocks[0], list(1), list(2), list(3));
  if (name == "map_impl") return scan(session, blocks[0], {}, list(1), list(2));
  const auto goes_on = [&](const Operands& carried) {
    return session.to_condition(blocks[0](concatenated(carried, list(3))).at(0));
  };
  const auto round = [&](Size /*number*/, const Operands& carried) {
    const Operands next = blocks[1](concatenated(carried, list(3)));
    return Loop::Round{goes_on(next), next};
  };
  return session.loop({.starts = goes_on(list(2)), .initial = list(2), .body = round});
}

/// PyTorch's wrapper that makes a writing op pure.
class Functionalized {
 public:
  Functionalized(Session& session, const Operation& wrapper)
      : session_(session), wrapper_(wrapper) {}

  std::optional<Operand> run() {
    if (wrapper_.arguments.empty() || wrapper_.arguments[0].value.kind() != Value::Kind::string)
      return std::nullopt;
    Operation inner{.op = wrapper_.arguments[0].value.text(), .step = wrapper_.step};
    const Signature* signature = session_.registry().signature(inner.op);
    session_.journal().report.steps[wrapper_.step].op = inner.op;
    if (signature == nullptr) {
      session_.store().failures().insist(
          {.code = "unsupported-op",
           .message = "cannot translate " + inner.op + ", which no plugin knows",
           .help = "declare its signature in a plugin"});
      return std::nullopt;
    }
    if (const Operand* all = find("_all_bases")) {
      for (const Operand& base : all->flattened()) copies_.push_back(copy(base));
    }
    for (const Parameter& parameter : signature->parameters) {
      const Operand* given = find(parameter.name);
      if (given == nullptr && !parameter.is_written) continue;
      inner.keywords.emplace_back(parameter.name);
      if (given != nullptr && parameter.is_written) copies_.push_back(copy(*given));
      inner.arguments.push_back(given == nullptr       ? written(parameter)
                                : parameter.is_written ? copies_.back()
                                                       : *given);
    }
    const Operands copies = Operand::of_list(copies_).flattened();
    const auto own = static_cast<ptrdiff_t>(wrapper_.results.size() -
                                            std::min(copies.size(), wrapper_.results.size()));
    if (!signature->returns.empty())
      inner.results.assign(wrapper_.results.begin(), wrapper_.results.begin() + own);
    Operands results = session_.call(inner).flattened();
    results.resize(own);
    results.insert(results.end(), copies.begin(), copies.end());
    return Operand::of_list(std::move(results));
  }

 private:
  const Operand* find(std::string_view keyword) const {
    const auto found = std::ranges::find(wrapper_.keywords, keyword);
    return found == wrapper_.keywords.end()
               ? nullptr
               : &wrapper_.arguments[found - wrapper_.keywords.begin()];
  }

  Operand copy(const Operand& operand) {
    return session_.store().hold(session_.store().read(operand), operand.tensor != nullptr
                                                                     ? operand.tensor->view->layout
                                                                     : std::nullopt);
  }

  Operand written(const Parameter& parameter) {
    const std::string prefix = "_" + parameter.name + "_";
    const Operand* length = find(prefix + "length");
    if (length == nullptr) return view_of_base(prefix);
    if (!length->value.is_constant_int()) return {};
    Operands items;
    for (int64_t i = 0; i < std::min(length->value.size().value(), std::ssize(wrapper_.arguments));
         ++i) {
      items.push_back(view_of_base(prefix + std::to_string(i) + "_"));
    }
    return Operand::of_list(std::move(items));
  }

  Operand view_of_base(const std::string& prefix) {
    const Operand* index = find(prefix + "base_index");
    if (index == nullptr || !index->value.is_constant_int() ||
        static_cast<size_t>(index->value.size().value()) >= copies_.size())
      return {};
    Operation view{.op = "",
                   .arguments = {copies_[index->value.size().value()]},
                   .results = {{}},
                   .step = wrapper_.step};
    const auto take = [&](const char* op, std::initializer_list<const char*> names) {
      for (const char* name : names) {
        const Operand* part = find(prefix + name);
        if (part == nullptr) return;
        view.op = op;
        view.arguments.push_back(*part);
      }
    };
    take("aten::slice.Tensor", {"slice_dim", "slice_start", "slice_end"});
    take("aten::as_strided", {"size", "stride", "storage_offset"});
    if (view.op.empty()) return view.arguments[0];
    if (view.op == "aten::as_strided") {
      Layout& layout = view.results[0].layout.emplace();
      layout.sizes = mapped(values_within(view.arguments[1]), &Value::size);
      layout.strides = mapped(values_within(view.arguments[2]), &Value::size);
    }
    return session_.call(view);
  }

  Session& session_;
  const Operation& wrapper_;
  Operands copies_;
};

}  // namespace

std::optional<Operand> run_control_flow(Session& session, const Operation& operation,
                                        const std::vector<script::Block>& blocks) {
  const std::string_view name = std::string_view(operation.op).substr(operation.op.rfind(':') + 1);
  if (name != "cond" && name != "switch" && name != "while_loop" && name != "scan" &&
      name != "map_impl")
    return std::nullopt;
  const auto work = [&] {
    const Operands results = run_structured(session, name, operation.arguments, blocks);
    for (const Operand& result : results) {
      if (result.object)
        throw Declined(contents_of(result).items.empty() ? "it gives no tensor"
                                                         : "a result is None on some paths only");
    }
    return Operand::of_list(results);
  };
  return session.attempt(work, [&](const Declined& declined) {
    return session.store().hold(session.store().failures().stand_in(
        {.code = "unsupported-control",
         .message =
             fmt::format("cannot translate {} to opset {}", operation.op, session.model().opset),
         .details = {declined.what()},
         .help = declined.help()},
        values_within(Operand::of_list(operation.arguments)),
        mapped(operation.results, &Recording::type)));
  });
}

std::optional<Operand> run_functionalized(Session& session, const Operation& operation) {
  return Functionalized(session, operation).run();
}

}  // namespace opweave::core
