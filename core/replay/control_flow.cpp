// PyTorch's structured control flow, as the session's branches and loops.
#include <fmt/format.h>

#include "core/replay/higher_order.hpp"

namespace opweave::core {
namespace {

using Blocks = std::span<const script::Block>;

Operands joined(Operands first, const Operands& second) {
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
    const Operands results = body(joined(arguments, captured));
    const auto middle = results.begin() + std::min(std::ssize(initial), std::ssize(results));
    return Loop::Round{Value::boolean(true), {results.begin(), middle}, {middle, results.end()}};
  };
  return session.loop(
      {.limit = session.compute("aten::size.int", {store.read(scanned[0]), Size(0)}).size(),
       .initial = initial,
       .body = round});
}

Operands run(Session& session, std::string_view name, const Operands& given, Blocks blocks) {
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
    return session.to_condition(blocks[0](joined(carried, list(3))).at(0));
  };
  const auto round = [&](Size /*number*/, const Operands& carried) {
    const Operands next = blocks[1](joined(carried, list(3)));
    return Loop::Round{goes_on(next), next};
  };
  return session.loop({.starts = goes_on(list(2)), .initial = list(2), .body = round});
}

}  // namespace

std::optional<Operand> run_control_flow(Session& session, const Operation& operation,
                                        const std::vector<script::Block>& blocks) {
  const std::string_view name = std::string_view(operation.op).substr(operation.op.rfind(':') + 1);
  if (name != "cond" && name != "switch" && name != "while_loop" && name != "scan" &&
      name != "map_impl")
    return std::nullopt;
  const auto work = [&] {
    const Operands results = run(session, name, operation.arguments, blocks);
    for (const Operand& result : results) {
      if (result.object)
        throw Declined(contents_of(result).items.empty() ? "it gives no tensor"
                                                         : "a result is None on some paths only");
    }
    return Operand::of_list(results);
  };
  return session.attempt(work, [&](const Declined& declined) {
    std::vector<Expected> expected;
    for (const Recording& result : operation.results) expected.push_back(result.type);
    return session.store().hold(session.store().failures().stand_in(
        {.code = "unsupported-control",
         .message =
             fmt::format("cannot translate {} to opset {}", operation.op, session.model().opset),
         .details = {declined.what()},
         .help = declined.help()},
        values_within(Operand::of_list(operation.arguments)), expected));
  });
}

}  // namespace opweave::core
