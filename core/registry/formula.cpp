#include "core/registry/formula.hpp"

#include <numbers>
#include <utility>

#include "core/registry/scanner.hpp"

namespace opweave::core {
namespace {

constexpr int deepest = 200;

struct Operator {
  std::string_view sign;
  int precedence;
};

constexpr int loosest = -2;
constexpr int unary_precedence = 8;
// A sign comes before any that it starts with.
constexpr Operator operators[] = {
    {"**", 9}, {"//", 7}, {"<<", 5}, {">>", 5}, {"==", 1}, {"!=", 1},   {"<=", 1},
    {">=", 1}, {"<", 1},  {">", 1},  {"|", 2},  {"^", 3},  {"&", 4},    {"+", 6},
    {"-", 6},  {"*", 7},  {"/", 7},  {"%", 7},  {"@", 7},  {"or ", -2}, {"and ", -1}};

Formula combine(Formula::Kind kind, std::string_view text, Formula first,
                std::optional<Formula> second = {}) {
  Formula formula{.kind = kind, .text = std::string(text)};
  formula.operands.push_back(std::move(first));
  if (second) formula.operands.push_back(std::move(*second));
  formula.keywords.resize(formula.operands.size());
  return formula;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : scanner_(text, "formula") {}

  Formula whole() {
    Formula formula = expression(loosest, 0);
    if (!scanner_.at_end()) scanner_.fail("expected an operator or the end");
    return formula;
  }

 private:
  const Operator* next_operator() {
    for (const Operator& each : operators) {
      if (scanner_.sees(each.sign)) return &each;
    }
    return nullptr;
  }

  int deeper(int depth) const {
    if (depth >= deepest) scanner_.fail("the limit of 200 nested operations is passed");
    return depth + 1;
  }

  Formula expression(int precedence, int depth) {
    Formula left = unary(deeper(depth));
    bool has_compared = false;
    while (const Operator* found = next_operator()) {
      if (found->precedence < precedence) break;
      if (found->precedence == 1 && std::exchange(has_compared, true)) {
        scanner_.fail("comparisons do not chain; put each in parentheses and join them with '&'");
      }
      scanner_.expect(found->sign);
      depth = deeper(depth);
      Formula right =
          expression(found->sign == "**" ? unary_precedence : found->precedence + 1, depth);
      left = combine(Formula::Kind::call, found->sign, std::move(left), std::move(right));
    }
    return left;
  }

  Formula unary(int depth) {
    if (scanner_.accept("not ")) return combine(Formula::Kind::call, "not ", expression(0, depth));
    if (scanner_.accept("~"))
      return combine(Formula::Kind::call, "~", expression(unary_precedence, depth));
    if (!scanner_.accept("-")) return with_suffixes(primary(depth), depth);
    Formula operand = expression(unary_precedence, depth);
    if (operand.kind == Formula::Kind::name && operand.text == "inf")
      operand.literal = *named_constant("inf");
    if (const std::optional<Value> number = negated(operand.literal)) return {.literal = *number};
    return combine(Formula::Kind::call, "-", std::move(operand));
  }

  Formula with_suffixes(Formula formula, int depth) {
    for (;; depth = deeper(depth)) {
      if (scanner_.accept("[")) {
        formula = combine(Formula::Kind::index, "", std::move(formula), expression(loosest, depth));
        scanner_.expect("]");
      } else if (scanner_.accept(".")) {
        const std::string name = scanner_.word();
        if (name != "dtype" && name != "shape" && name != "ndim") {
          scanner_.fail("a tensor has only .dtype, .shape and .ndim; call ops as functions");
        }
        formula = combine(Formula::Kind::attribute, name, std::move(formula));
      } else {
        return formula;
      }
    }
  }

  Formula primary(int depth) {
    if (auto literal = scanner_.literal()) return {.literal = std::move(*literal)};
    if (scanner_.accept("[")) return sequence({.kind = Formula::Kind::list}, "]", depth);
    if (scanner_.accept("(")) {
      Formula first = expression(loosest, depth);
      if (scanner_.accept(")")) return first;
      if (!scanner_.accept(",")) scanner_.fail("expected ')'");
      return sequence(combine(Formula::Kind::list, "", std::move(first)), ")", depth);
    }
    const size_t start = scanner_.position();
    const std::string name = scanner_.word(":.");
    if (name.empty()) scanner_.fail("expected a value");
    if (scanner_.accept("(")) {
      const bool is_bare = name.find("::") == std::string::npos;
      return sequence({.kind = Formula::Kind::call, .text = is_bare ? "aten::" + name : name}, ")",
                      depth);
    }
    scanner_.rewind(start);
    return {.kind = Formula::Kind::name, .text = scanner_.word()};
  }

  Formula sequence(Formula formula, std::string_view closing, int depth) {
    while (!scanner_.accept(closing)) {
      formula.keywords.push_back(formula.kind == Formula::Kind::call ? keyword() : "");
      formula.operands.push_back(expression(loosest, depth));
      if (!scanner_.sees(closing) && !scanner_.accept(",")) {
        scanner_.fail("expected ',' or '" + std::string(closing) + "'");
      }
    }
    return formula;
  }

  std::string keyword() {
    const size_t start = scanner_.position();
    std::string name = scanner_.word();
    if (!name.empty() && !scanner_.sees("==") && scanner_.accept("=")) return name;
    scanner_.rewind(start);
    return {};
  }

  Scanner scanner_;
};

}  // namespace

void Formula::walk(const std::function<void(const Formula&)>& visit) const {
  visit(*this);
  for (const Formula& operand : operands) operand.walk(visit);
}

Formula parse_formula(std::string_view text) { return Parser(text).whole(); }

std::optional<Value> named_constant(std::string_view name) {
  if (name == "True" || name == "true") return Value::boolean(true);
  if (name == "False" || name == "false") return Value::boolean(false);
  if (name == "None") return Value();
  if (name == "inf") return Value::floating(std::numeric_limits<double>::infinity());
  if (name == "nan") return Value::floating(std::numeric_limits<double>::quiet_NaN());
  if (name == "pi") return Value::floating(std::numbers::pi);
  if (const auto dtype = dtype_from_name(name)) return *dtype;
  return std::nullopt;
}

}  // namespace opweave::core
