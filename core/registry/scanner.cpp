#include "core/registry/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/diagnostics/error.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

constexpr size_t longest_text = 16384;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

std::optional<Value> parse_number(std::string_view text) {
  if (const std::optional<int64_t> whole = parse_integer(text)) return Value::integer(*whole);
  if (text.starts_with('+')) text.remove_prefix(1);
  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (error != std::errc{} || end != std::to_address(text.end())) return std::nullopt;
  return Value::floating(real);
}

std::optional<Value> negated(const Value& value) {
  if (value.is_constant_int()) return Value::integer(-value.size().value());
  if (value.kind() == Value::Kind::floating) return Value::floating(-value.number().real());
  return std::nullopt;
}

Scanner::Scanner(std::string_view text, const char* what) : text_(text), what_(what) {
  if (text.size() > longest_text) {
    throw Error(fmt::format("a {} is longer than the limit of {} characters", what, longest_text));
  }
}

std::string_view Scanner::rest() {
  position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
  return text_.substr(position_);
}

bool Scanner::accept(std::string_view token) {
  if (!sees(token)) return false;
  position_ += token.size();
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected '{}'", token));
}

std::string Scanner::word(std::string_view also) {
  const std::string_view text = rest();
  const auto end = std::ranges::find_if_not(text, [&](const char& c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' ||
           (&c != &text[0] && also.find(c) != std::string_view::npos);
  });
  position_ += end - text.begin();
  return {text.begin(), end};
}

Value Scanner::quoted() {
  const char quote = text_[position_++];
  std::string content;
  for (; position_ < text_.size() && text_[position_] != quote; ++position_) {
    if (text_[position_] == '\\' && position_ + 1 < text_.size()) ++position_;
    content += text_[position_];
  }
  if (position_ == text_.size()) fail("a string has no closing quote");
  ++position_;
  return Value::string(std::move(content));
}

std::optional<Value> Scanner::literal() {
  if (sees("'") || sees("\"")) return quoted();
  const std::string_view text = rest();
  const size_t first_digit = text.starts_with('.') ? 1 : 0;
  if (text.size() <= first_digit || !is_digit(text[first_digit])) return std::nullopt;
  double ignored = 0;
  const auto length =
      std::from_chars(text.data(), text.data() + text.size(), ignored).ptr - text.data();
  std::optional<Value> number = parse_number(text.substr(0, length));
  if (!number) fail("this is not a number");
  position_ += length;
  return number;
}

void Scanner::fail(const std::string& problem) const {
  constexpr size_t most_quoted = 200;
  throw Error(fmt::format("{} at character {} of the {} \"{}\"", problem, position_ + 1, what_,
                          text_.substr(0, most_quoted)));
}

}  // namespace opweave::core
