// JSON to be written.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace opweave::core {

/// Holds its text, which is put together as it is built.
class JsonText {
 public:
  using Array = std::vector<JsonText>;
  using Object = std::vector<std::pair<std::string, JsonText>>;

  JsonText(const std::string& text);
  JsonText(const char* text) : JsonText(std::string(text)) {}
  JsonText(int number) : text_(std::to_string(number)) {}
  JsonText(const Array& items);
  JsonText(const Object& members);

  const std::string& dump() const { return text_; }

 private:
  std::string text_;
};

}  // namespace opweave::core
