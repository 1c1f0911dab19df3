#include "core/read/json.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/diagnostics/error.hpp"
#include "core/graph/mapped.hpp"
#include "core/read/limits.hpp"

namespace opweave::core {

void malformed(std::string_view problem) {
  throw Error(fmt::format("its contents are not as torch writes them: {}", problem),
              "save the program again with torch.export.save");
}

void Json::fail(const char* expected) const {
  malformed(fmt::format("expected {}, but found {:.60}", expected, simdjson::minify(element_)));
}

std::vector<Json> Json::items() const {
  return mapped(as<simdjson::dom::array>("a list"), [](auto item) { return Json(item); });
}

std::vector<Json::Member> Json::members() const {
  const auto object = as<simdjson::dom::object>("an object");
  return mapped(object, [](auto member) { return Member(member.key, Json(member.value)); });
}

Json::Member Json::choice() const {
  const auto object = as<simdjson::dom::object>("an object");
  if (object.size() != 1) malformed("expected an object with one field");
  return {object.begin().key(), Json(object.begin().value())};
}

std::optional<Json> Json::find(std::string_view key) const {
  simdjson::dom::element value;
  const auto object = as<simdjson::dom::object>("an object");
  if (object.at_key(key).get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return Json(value);
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> value = find(key);
  if (!value) malformed(fmt::format("the field '{}' is missing", key));
  return *value;
}

std::string_view Json::string_or_empty(std::string_view key) const {
  const std::optional<Json> value = find(key);
  return value ? value->string() : std::string_view();
}

std::vector<Json::Member> Json::members_or_empty(std::string_view key) const {
  const std::optional<Json> value = find(key);
  return value ? value->members() : std::vector<Member>();
}

JsonDocument::JsonDocument(const std::string& text) {
  simdjson::dom::parser parser;
  simdjson::error_code code = parser.allocate(text.size(), limits::json_depth);
  if (code == simdjson::SUCCESS) code = parser.parse_into_document(document_, text).error();
  if (code == simdjson::NUMBER_ERROR || code == simdjson::BIGINT_ERROR)
    code = parser.parse_into_document(document_, respell_python_numbers(text)).error();
  if (code == simdjson::MEMALLOC) throw std::bad_alloc();
  if (code == simdjson::DEPTH_ERROR) {
    throw Error(fmt::format("its JSON is nested past the limit of {} levels", limits::json_depth));
  }
  if (code != simdjson::SUCCESS) {
    malformed(fmt::format("faulty JSON ({})", simdjson::error_message(code)));
  }
}

std::string respell_python_numbers(std::string_view text) {
  std::string result;
  size_t copied = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\') ++at;
    if (!in_string && letter >= '0' && letter <= '9') {
      const std::string_view number = text.substr(at, text.find_first_of(",]} \r\n", at) - at);
      uint64_t value = 0;
      const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
      at += number.size() - 1;
      if (error == std::errc() || end != number.end()) continue;
      result.append(text, copied, at + 1 - copied).append(".0");
      copied = at + 1;
    }
    if (in_string || (letter != 'N' && letter != 'I' && letter != '-')) continue;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!text.substr(at).starts_with(word)) continue;
      result.append(text, copied, at - copied).append("\"").append(word).append("\"");
      copied = at + word.size();
      at = copied - 1;
      break;
    }
  }
  return result.append(text, copied);
}

}  // namespace opweave::core
