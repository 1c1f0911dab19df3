#include "core/read/json.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <bit>

#include "core/diagnostics/error.hpp"
#include "core/read/limits.hpp"

namespace opweave::core {

using Element = simdjson::dom::element;

struct JsonAccess {
  static Element unwrap(const Json& json) { return std::bit_cast<Element>(json.element_); }
  static Json wrap(Element element) {
    Json json;
    json.element_ = std::bit_cast<decltype(json.element_)>(element);
    return json;
  }
};

namespace {

template <class T>
T as(const Json& json, const char* expected) {
  T value{};
  const Element element = JsonAccess::unwrap(json);
  if (element.get(value) != simdjson::SUCCESS) {
    malformed(fmt::format("expected {}, but found {:.60}", expected, simdjson::minify(element)));
  }
  return value;
}

}  // namespace

void malformed(std::string_view problem) {
  throw Error(fmt::format("its contents are not as torch writes them: {}", problem),
              "save the program again with torch.export.save");
}

bool Json::is_string() const { return JsonAccess::unwrap(*this).is_string(); }
bool Json::is_array() const { return JsonAccess::unwrap(*this).is_array(); }
bool Json::is_object() const { return JsonAccess::unwrap(*this).is_object(); }
bool Json::is_int() const { return JsonAccess::unwrap(*this).is_int64(); }

bool Json::boolean() const { return as<bool>(*this, "true or false"); }
int64_t Json::integer() const { return as<int64_t>(*this, "an integer"); }
uint64_t Json::unsigned_integer() const { return as<uint64_t>(*this, "an integer"); }
double Json::number() const { return as<double>(*this, "a number"); }
std::string_view Json::string() const { return as<std::string_view>(*this, "a string"); }

std::vector<Json> Json::items() const {
  const auto array = as<simdjson::dom::array>(*this, "a list");
  std::vector<Json> result;
  result.reserve(array.size());
  for (const Element item : array) result.push_back(JsonAccess::wrap(item));
  return result;
}

std::vector<Json::Member> Json::members() const {
  const auto object = as<simdjson::dom::object>(*this, "an object");
  std::vector<Member> result;
  result.reserve(object.size());
  for (const auto [key, value] : object) result.emplace_back(key, JsonAccess::wrap(value));
  return result;
}

Json::Member Json::choice() const {
  const auto object = as<simdjson::dom::object>(*this, "an object");
  if (object.size() != 1) malformed("expected an object with one field");
  return {object.begin().key(), JsonAccess::wrap(object.begin().value())};
}

std::optional<Json> Json::find(std::string_view key) const {
  Element value;
  const auto object = as<simdjson::dom::object>(*this, "an object");
  if (object.at_key(key).get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return JsonAccess::wrap(value);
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

struct JsonDocument::Parsed {
  simdjson::dom::document document;
};

JsonDocument::JsonDocument(const std::string& text) : parsed_(std::make_unique<Parsed>()) {
  static_assert(padding >= simdjson::SIMDJSON_PADDING);
  simdjson::dom::parser parser;
  simdjson::error_code code = parser.allocate(text.size(), limits::json_depth);
  if (code == simdjson::SUCCESS) code = parser.parse_into_document(parsed_->document, text).error();
  if (code == simdjson::MEMALLOC) throw std::bad_alloc();
  if (code == simdjson::DEPTH_ERROR) {
    throw Error(fmt::format("its JSON is nested past the limit of {} levels", limits::json_depth));
  }
  if (code != simdjson::SUCCESS) {
    malformed(fmt::format("faulty JSON ({})", simdjson::error_message(code)));
  }
}

JsonDocument::~JsonDocument() = default;

Json JsonDocument::root() const { return JsonAccess::wrap(parsed_->document.root()); }

std::string quote_non_finite(std::string_view text) {
  std::string result;
  size_t copied = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\') ++at;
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
