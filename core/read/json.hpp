// Parsed JSON, for readers that know what to expect.
#pragma once

#include <simdjson.h>

namespace opweave::core {

/// Throws the Error for a file that parses, but is not as torch writes it.
[[noreturn]] void malformed(std::string_view problem);

/// A value within a JsonDocument. Asking for what it is not, or does not have, throws Error.
class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  explicit Json(simdjson::dom::element element) : element_(element) {}

  bool is_string() const { return element_.is_string(); }
  bool is_array() const { return element_.is_array(); }
  bool is_float() const { return element_.type() == simdjson::dom::element_type::DOUBLE; }
  bool is_object() const { return element_.is_object(); }
  /// Whether it is a whole number within int64.
  bool is_int() const { return element_.is_int64(); }

  bool boolean() const { return as<bool>("true or false"); }
  int64_t integer() const { return as<int64_t>("an integer"); }
  uint64_t unsigned_integer() const { return as<uint64_t>("an integer"); }
  double number() const { return as<double>("a number"); }
  std::string_view string() const { return as<std::string_view>("a string"); }
  std::vector<Json> items() const;
  std::vector<Member> members() const;
  /// The one member of an object that stands for a union.
  Member choice() const;

  Json operator[](std::string_view key) const;
  /// Nothing if the member is absent or null.
  std::optional<Json> find(std::string_view key) const;
  /// Empty if the member is absent or null.
  std::string_view string_or_empty(std::string_view key) const;
  std::vector<Member> members_or_empty(std::string_view key) const;

 private:
  [[noreturn]] void fail(const char* expected) const;
  template <class T>
  T as(const char* expected) const {
    T value{};
    if (element_.get(value) != simdjson::SUCCESS) fail(expected);
    return value;
  }

  simdjson::dom::element element_;
};

class JsonDocument {
 public:
  /// Throws Error for faulty JSON, or nesting past the limit. Spare capacity of SIMDJSON_PADDING
  /// saves copying the text.
  explicit JsonDocument(const std::string& text);
  Json root() const { return Json(document_.root()); }

 private:
  simdjson::dom::document document_;
};

/// Quotes the bare `NaN` and `Infinity` that Python writes, and makes floats of ints past uint64.
std::string respell_python_numbers(std::string_view text);

}  // namespace opweave::core
