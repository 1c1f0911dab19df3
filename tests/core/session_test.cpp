#include "core/session/session.hpp"

#include <doctest/doctest.h>

#include "core/convert/convert.hpp"

using namespace opweave;
using namespace opweave::core;

namespace {

struct Fixture {
  static Options installed() {
    Options options;
    options.prefix = OPWEAVE_TEST_PREFIX;
    return options;
  }

  Operand call(const char* op, Operands arguments) {
    return session.call({op, std::move(arguments)});
  }
  Type type_of(const Operand& tensor) {
    return session.model()[session.store().read(tensor).tensor()].type;
  }

  Options options = installed();
  Registry registry{options};
  Session session{options, registry, 13};
  Size rows = session.sizes().symbol("rows", Sizes::Origin::input, non_negative);
  Operand x = session.input("x", {expected_of({DType::float32, Shape{rows, 3}})});
};

std::string ops_of(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    text += (text.empty() ? "" : " ") + node.op;
    for_each_subgraph(node, [&](const Graph& inner) { text += "{" + ops_of(inner) + "}"; });
  }
  return text;
}

}  // namespace

TEST_CASE_FIXTURE(Fixture, "a session builds a write through a view, a branch and a loop") {
  const Operand y = call("aten::exp", {x});
  const Operand turned = call("aten::t", {y});
  CHECK(type_of(turned) == Type{DType::float32, Shape{3, rows}});
  call("aten::neg_", {turned});

  const Value is_many = Value::condition(session.sizes().less(16, rows));
  const Operands chosen = session.branch(
      is_many,
      [&] {
        call("aten::sin_", {y});
        return Operands{{Size(2)}};
      },
      [&] { return Operands{{rows}}; });

  const auto round = [&](Size /*number*/, const Operands& carried) {
    return Loop::Round{Value::boolean(true), {call("aten::tanh", {carried[0]})}, {carried[0]}};
  };
  const Operands results =
      session.loop({.limit = chosen[0].value.size(), .initial = {y}, .body = round});
  CHECK(type_of(results[0]) == type_of(x));
  CHECK(type_of(results[1]).shape->size() == 3);

  const auto [model, report] = complete(session.finish({{"last", results[0]}}), options, registry);
  REQUIRE_FALSE(report.has_errors());
  CHECK(model.opset == 13);
  CHECK(model[model.graph.outputs.at(0)].name == "last");
  CHECK(ops_of(model.graph) ==
        "Exp Transpose Neg Transpose Shape Slice Squeeze Less If{Identity Identity}{Sin Identity} "
        "Loop{Tanh Identity Identity}");
}

TEST_CASE_FIXTURE(Fixture, "a condition is decided by ranges and by the enclosing arms") {
  const auto above = [&](int64_t bound) {
    return Value::condition(session.sizes().less(bound, rows));
  };
  CHECK(session.decide(above(-1)) == true);
  CHECK_FALSE(session.decide(above(8)).has_value());
  session.branch(
      above(16),
      [&] {
        CHECK(session.decide(above(8)) == true);
        CHECK_FALSE(session.decide(above(17)).has_value());
        return Operands{x};
      },
      [&] {
        CHECK(session.decide(above(20)) == false);
        return Operands{x};
      });
  CHECK_FALSE(session.decide(above(8)).has_value());
  session.assume(above(9), "a test");
  CHECK(session.decide(above(8)) == true);
}

TEST_CASE_FIXTURE(Fixture, "a graph stays in opset 26 until it is completed") {
  Draft draft = session.finish({{"", call("aten::hardswish", {x})}});
  CHECK(ops_of(draft.model.graph) == "HardSwish");
  CHECK(ops_of(complete(std::move(draft), options, registry).model.graph) == "HardSigmoid Mul");
}

TEST_CASE_FIXTURE(Fixture, "a result is held against what was recorded") {
  const Operand y = session.call({.op = "aten::exp",
                                  .arguments = {x},
                                  .results = {{expected_of({DType::float32, Shape{rows, 4}})}}});
  const Report report = session.finish({{"", y}}).report;
  REQUIRE(report.has_errors());
  CHECK(report.format_diagnostics().find("must be float32[rows, 4]") != std::string::npos);
}

TEST_CASE_FIXTURE(Fixture, "one subgraph may serve several nodes") {
  Emitter& emitter = session.store().emitter();
  Builder& builder = emitter.builder();
  builder.begin_subgraph();
  builder.add_input({DType::int64, Shape()});
  const TensorId goes_on = builder.add_input({DType::boolean, Shape()});
  const TensorId next = emitter.emit("HardSwish", {builder.add_input(type_of(x))});
  const auto body = std::make_shared<Graph>(emitter.end_graph({goes_on, next}));
  TensorId y = session.store().read(x).tensor();
  for (const int64_t rounds : {2, 3})
    y = emitter.emit("Loop", {builder.add_sizes({rounds}, false), no_tensor, y}, {{"body", body}});

  const auto [model, report] = complete(session.finish({{"", {y}}}), options, registry);
  REQUIRE_FALSE(report.has_errors());
  CHECK(ops_of(model.graph) == "Loop{HardSigmoid Mul Identity} Loop{HardSigmoid Mul Identity}");
  CHECK(model.graph.nodes[0].attributes[0].value != model.graph.nodes[1].attributes[0].value);
}

TEST_CASE_FIXTURE(Fixture, "a write in an arm lasts where its tensor is only assumed to be apart") {
  const Operand y = call("aten::exp", {x});
  const Operand copy = call("aten::abs", {y});
  session.store().memory().entangle(*y.tensor, *copy.tensor, session.sizes().less(1, rows));
  call("aten::neg_", {copy});
  const auto write = [&] {
    call("aten::sin_", {y});
    return Operands();
  };
  session.branch(Value::condition(session.sizes().less(16, rows)), write,
                 [] { return Operands(); });

  const Draft draft = session.finish({{"", y}});
  REQUIRE_FALSE(draft.report.has_errors());
  CHECK(ops_of(draft.model.graph).find("Sin") != std::string::npos);
  CHECK(draft.report.format_diagnostics().find("stops unless rows > 1") != std::string::npos);
}
