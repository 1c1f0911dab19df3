// Recognises a node that has been emitted before.
#include "core/optimize/simplify.hpp"

namespace opweave::core {

std::optional<std::string> subexpression_key(const Node& node) {
  const std::string& op = node.op;
  if (op.starts_with("Random") || op == "Bernoulli" || op == "Multinomial" || op == "Dropout")
    return std::nullopt;
  std::string key = op + '\0' + std::to_string(node.outputs.size()) + '\0';
  append_bytes<TensorId>(key, node.inputs);
  for (const Attribute& attribute : node.attributes) {
    if (std::holds_alternative<std::shared_ptr<Graph>>(attribute.value) || op == "Optional")
      return std::nullopt;
    append_bytes<char>(key, attribute.name);
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_arithmetic_v<T>) {
            append_bytes<T>(key, {&value, 1});
          } else if constexpr (std::is_same_v<T, std::shared_ptr<const TensorData>>) {
            key += key_of(*value);
          } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
            for (const std::string& item : value) append_bytes<char>(key, item);
          } else if constexpr (std::ranges::range<T>) {
            append_bytes<typename T::value_type>(key, value);
          }
        },
        attribute.value);
  }
  return key;
}

}  // namespace opweave::core
