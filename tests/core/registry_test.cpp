#include "core/registry/registry.hpp"

#include <doctest/doctest.h>

#include <thread>

#include "core/convert/convert.hpp"
#include "core/mutation/pure_form.hpp"
#include "core/write/writer.hpp"

using namespace opweave;
using namespace opweave::core;

namespace {

Options installed() {
  Options options;
  options.prefix = OPWEAVE_TEST_PREFIX;
  return options;
}

std::string spell(const Formula& formula) {
  if (formula.kind == Formula::Kind::literal) return format(formula.literal, {});
  if (formula.operands.empty()) return formula.text;
  std::string text = "(" + formula.text;
  for (const Formula& operand : formula.operands) text += " " + spell(operand);
  return text + ")";
}

}  // namespace

TEST_CASE("a signature gives names, defaults and aliasing") {
  const Signature signature = parse_signature(
      "a::b.c(Tensor(a!) self, Tensor?[] ids, int[2]? k=[1, -1], *, str mode=\"x\", float "
      "eps=1e-05) -> (Tensor(a!), Tensor[] rest)");
  CHECK(signature.name == "a::b.c");
  CHECK(signature.positional_count == 3);
  CHECK(signature.parameters[0].is_written);
  CHECK(signature.parameters[1].has_optional_items);
  CHECK_FALSE(signature.parameters[1].is_optional);
  CHECK(signature.parameters[2].default_value->same_as(Shape{1, -1}));
  CHECK(signature.parameters[4].default_value->same_as(Value::floating(1e-5)));
  CHECK(signature.returns[1].is_list);
  CHECK_THROWS_AS(parse_signature("a::b(Tensor x"), Error);
}

TEST_CASE("every signature that we ship parses") {
  Registry registry(installed());
  for (const char* name_space : {"aten", "operator", "higher_order"}) {
    for (const std::string& name : registry.schemas().names(name_space))
      CHECK_MESSAGE(registry.signature(name), name);
  }
}

TEST_CASE("formulas bind as in Python") {
  CHECK(spell(parse_formula("-a ** -b * c")) == "(* (- (** a (- b))) c)");
  CHECK(spell(parse_formula("a - b - c // 2")) == "(- (- a b) (// c 2))");
  CHECK(spell(parse_formula("a | b & c > 0")) == "(> (| a (& b c)) 0)");
  CHECK(spell(parse_formula("f(x.dtype, k=-1,)")) == "(aten::f (dtype x) -1)");
  CHECK_THROWS_AS(parse_formula("a < b < c"), Error);
}

TEST_CASE("writing ops pair with their pure forms") {
  Registry registry(installed());
  const std::pair<const char*, const char*> pairs[] = {
      {"aten::pow_.Scalar", "aten::pow.Tensor_Scalar"},
      {"aten::add.out", "aten::add.Tensor"},
      {"aten::__iand__.Scalar", "aten::__and__.Scalar"},
      {"aten::max.dim_max", "aten::max.dim"},
      {"aten::normal_", "aten::normal_functional"},
      {"aten::dropout_", "aten::dropout"},
      {"aten::zeros.out", "aten::zeros"},
      {"aten::_foreach_mul_.List", "aten::_foreach_mul.List"}};
  for (const auto& [writing, pure] : pairs)
    CHECK(find_pure_form(registry, *registry.signature(writing))->signature->name == pure);
}

TEST_CASE("several threads convert at once") {
  torch::Program program;
  const torch::Variable vector{.kind = torch::Variable::Kind::tensor,
                               .type = {DType::float32, Shape{4}}};
  torch::VariableId last = program.add(vector);
  program.graph.inputs = {{last}};
  program.inputs = {{.name = "x"}};
  for (int i = 0; i < 50; ++i) {
    const torch::VariableId next = program.add(vector);
    program.graph.nodes.push_back(
        {.op = "aten::softplus", .arguments = {{last}}, .keywords = {""}, .results = {{next}}});
    last = next;
  }
  program.graph.outputs = {{last}};
  program.outputs = {{}};

  std::vector<std::string> models(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(models.size());
    for (std::string& bytes : models)
      threads.emplace_back([&] { bytes = serialize_model(convert(program, installed()).model); });
  }
  CHECK(models[0].find("Softplus") != std::string::npos);
  CHECK(models == std::vector<std::string>(4, models[0]));
}
