#include "core/read/size_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "core/diagnostics/error.hpp"
#include "core/read/json.hpp"
#include "core/read/limits.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

/// Adding term by term takes quadratic time, so an expression past this is left opaque.
constexpr size_t most_terms = 256;

bool gives_integer(std::string_view head) {
  return head.ends_with("ToInt") || head.starts_with("BitwiseFn") || head == "PowByNatural" ||
         head == "floor" || head == "ceiling" || head == "FloorDiv";
}

}  // namespace

/// One pass over a text. A part that may be no integer, or that is not understood, gives nothing.
class SizeParser::Reading {
 public:
  Reading(SizeParser& parser, std::string_view text, std::optional<int64_t> hint)
      : parser_(parser), sizes_(parser.sizes_), text_(text), hint_(hint) {}

  Size whole() {
    const std::optional<Size> size = expression(0);
    if (at_ != text_.size()) fail();
    return size ? *size : opaque(text_, hint_);
  }

 private:
  using Operands = std::vector<std::optional<Size>>;

  [[noreturn]] void fail() const { malformed(fmt::format("cannot read the size '{:.80}'", text_)); }

  bool take(char wanted) {
    const size_t next = text_.find_first_not_of(' ', at_);
    if (next == std::string_view::npos || text_[next] != wanted) return false;
    at_ = next + 1;
    return true;
  }

  /// A name, a number, a quoted text or a `keyword=value`.
  std::string_view word() {
    const size_t start = std::min(text_.find_first_not_of(' ', at_), text_.size());
    at_ = std::min(text_.find_first_of("(),", start), text_.size());
    return text_.substr(start, at_ - start);
  }

  std::optional<Size> expression(int depth) {
    if (depth > limits::size_expression_depth) {
      throw Error(fmt::format("a size expression is nested past the limit of {} levels",
                              limits::size_expression_depth));
    }
    const std::string_view head = word();
    const size_t start = at_ - head.size();
    const std::optional<int64_t> hint = depth == 0 ? hint_ : std::nullopt;
    if (!take('(')) return parse_integer(head);
    if (head == "Symbol") return symbol(hint);

    Operands operands;
    do {
      operands.push_back(expression(depth + 1));
    } while (take(','));
    if (!take(')')) fail();
    if (const std::optional<Size> size = apply(head, operands)) return size;
    if (gives_integer(head)) return opaque(text_.substr(start, at_ - start), hint);
    return std::nullopt;
  }

  std::optional<Size> symbol(std::optional<int64_t> hint) {
    const std::string_view quoted = word();
    if (quoted.size() < 3 || quoted.front() != '\'' || quoted.back() != '\'') fail();
    const std::string_view name = quoted.substr(1, quoted.size() - 2);
    bool is_real = name.starts_with('z');
    while (take(',')) is_real |= word() == "real=True";
    if (!take(')')) fail();
    if (is_real) return std::nullopt;
    const auto found = parser_.symbols_.find(name);
    const SymbolFacts facts = found == parser_.symbols_.end() ? SymbolFacts{} : found->second;
    return sizes_.symbol(name, facts.origin, facts.range, facts.hint ? facts.hint : hint);
  }

  Size opaque(std::string_view text, std::optional<int64_t> hint) {
    const auto [found, is_new] = parser_.known_.try_emplace(std::string(text));
    if (is_new) {
      const std::string name = fmt::format("{}{}", opaque_size_prefix, parser_.opaque_count_++);
      found->second = sizes_.symbol(name, Sizes::Origin::data, {}, hint);
    }
    return found->second;
  }

  size_t term_count(Size size) const { return size.is_static() ? 1 : sizes_.terms(size).size(); }

  std::optional<Size> power(Size base, Size exponent) {
    if (!exponent.is_static() || exponent.value() < 0 || exponent.value() > 64) return std::nullopt;
    return sizes_.product(Shape(exponent.value(), base));
  }

  std::optional<Size> combine(std::string_view head, Size left, Size right) {
    if (term_count(left) + term_count(right) > most_terms) return std::nullopt;
    if (head == "Add") return sizes_.add(left, right);
    if (head == "Mul") return sizes_.multiply(left, right);
    if (head == "Max") return sizes_.max(left, right);
    if (head == "Min") return sizes_.min(left, right);
    if (head == "FloorDiv" || head == "CleanDiv") return sizes_.floor_divide(left, right);
    if (head == "CeilDiv") return sizes_.ceil_divide(left, right);
    if (head == "Mod" || head == "PythonMod") return sizes_.modulo(left, right);
    if (head == "Pow" || head == "PowByNatural") return power(left, right);
    return std::nullopt;
  }

  std::optional<Size> apply(std::string_view head, const Operands& operands) {
    std::optional<Size> result = operands[0];
    if (operands.size() == 1) {
      return head == "Integer" || head == "Identity" ? result : std::nullopt;
    }
    try {
      for (const std::optional<Size>& operand : std::span(operands).subspan(1)) {
        if (!result || !operand) return std::nullopt;
        result = combine(head, *result, *operand);
      }
    } catch (const std::overflow_error&) {
      return std::nullopt;
    }
    return result;
  }

  SizeParser& parser_;
  Sizes& sizes_;
  std::string_view text_;
  std::optional<int64_t> hint_;
  size_t at_ = 0;
};

Size SizeParser::parse(std::string_view text, std::optional<int64_t> hint) {
  std::string key(text);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const Size size = Reading(*this, text, hint).whole();
  known_.emplace(std::move(key), size);
  return size;
}

}  // namespace opweave::core
