#include "core/registry/scanner.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

constexpr size_t longest_text = 16384;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

std::optional<Value> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* const first = text.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  const char* const last = first + text.size();
  int64_t whole = 0;
  if (const auto read = std::from_chars(first, last, whole);
      read.ptr == last && read.ec == std::errc{}) {
    return Value::integer(whole);
  }
  double real = 0;
  if (const auto read = std::from_chars(first, last, real);
      read.ptr == last && read.ec == std::errc{}) {
    return Value::floating(real);
  }
  return std::nullopt;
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

void Scanner::skip_blanks() {
  position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
}

bool Scanner::at_end() {
  skip_blanks();
  return position_ == text_.size();
}

bool Scanner::sees(std::string_view token) {
  skip_blanks();
  return text_.substr(position_).starts_with(token);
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
  skip_blanks();
  const size_t start = position_;
  for (; position_ < text_.size(); ++position_) {
    const char c = text_[position_];
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_' &&
        (position_ == start || also.find(c) == std::string_view::npos)) {
      break;
    }
  }
  return std::string(text_.substr(start, position_ - start));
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
  const std::string_view rest = text_.substr(position_);
  if (rest.empty() ||
      !(is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1])))) {
    return std::nullopt;
  }
  double ignored = 0;
  const char* const first = std::to_address(rest.begin());
  const auto length = std::from_chars(first, first + rest.size(), ignored).ptr - first;
  std::optional<Value> number = parse_number(rest.substr(0, length));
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
