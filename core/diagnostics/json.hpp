// JSON to be written.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace opweave::core {

/// Holds its text, which is put together as it is built.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::vector<std::pair<std::string, Json>>;

  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  Json(int number) : text_(std::to_string(number)) {}
  Json(const Array& items);
  Json(const Object& members);

  const std::string& dump() const { return text_; }

 private:
  std::string text_;
};

}  // namespace opweave::core
