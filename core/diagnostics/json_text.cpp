#include "core/diagnostics/json_text.hpp"

#include <simdjson.h>

namespace opweave::core {

JsonText::JsonText(const std::string& text) {
  simdjson::builder::string_builder builder(text.size() + 2);
  builder.escape_and_append_with_quotes(text);
  text_ = builder.view().value();
}

JsonText::JsonText(const Array& items) {
  for (const JsonText& item : items) text_ += (text_.empty() ? "" : ",") + item.text_;
  text_ = "[" + text_ + "]";
}

JsonText::JsonText(const Object& members) {
  for (const auto& [key, value] : members)
    text_ += (text_.empty() ? "" : ",") + JsonText(key).text_ + ":" + value.text_;
  text_ = "{" + text_ + "}";
}

}  // namespace opweave::core
