// Parsed JSON, for readers that know what to expect. Keeps simdjson's header to one source file.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opweave::core {

/// A value within a JsonDocument. Asking for what it is not, or does not have, throws Error.
class Json {
 public:
  using Member = std::pair<std::string_view, Json>;

  bool is_string() const;
  bool is_array() const;
  bool is_object() const;
  /// Whether it is a whole number within int64.
  bool is_int() const;

  bool boolean() const;
  int64_t integer() const;
  uint64_t unsigned_integer() const;
  double number() const;
  std::string_view string() const;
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
  friend struct JsonAccess;
  std::array<uintptr_t, 2> element_ = {};
};

class JsonDocument {
 public:
  /// Spare capacity in a text that saves copying it.
  static constexpr size_t padding = 64;

  /// Throws Error for faulty JSON, or nesting past the limit.
  explicit JsonDocument(const std::string& text);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;
  ~JsonDocument();

  Json root() const;

 private:
  struct Parsed;
  std::unique_ptr<Parsed> parsed_;
};

/// Puts quotes around the bare `NaN`, `Infinity` and `-Infinity` that Python writes.
std::string quote_non_finite(std::string_view text);

/// Throws the Error for a file that parses, but is not as torch writes it.
[[noreturn]] void malformed(std::string_view problem);

}  // namespace opweave::core
