#include "core/diagnostics/json.hpp"

#include <simdjson.h>

namespace opweave::core {

Json::Json(const std::string& text) {
  simdjson::builder::string_builder builder(text.size() + 2);
  builder.escape_and_append_with_quotes(text);
  text_ = builder.view().value();
}

Json::Json(const Array& items) {
  for (const Json& item : items) text_ += (text_.empty() ? "" : ",") + item.text_;
  text_ = "[" + text_ + "]";
}

Json::Json(const Object& members) {
  for (const auto& [key, value] : members)
    text_ += (text_.empty() ? "" : ",") + Json(key).text_ + ":" + value.text_;
  text_ = "{" + text_ + "}";
}

}  // namespace opweave::core
