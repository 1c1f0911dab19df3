// Reads one graph of a program's JSON, and those within it.
#pragma once

#include "core/read/program_reader.hpp"

namespace opweave::core {

/// Each graph has names of its own, and so a reader of its own. Failures throw Error.
class GraphReader {
 public:
  /// Adds its variables to `program`.
  GraphReader(Json graph, torch::Program& program, SizeParser& sizes);

  torch::Graph read();
  /// After `read`: the arguments of a list, or nothing if one names a value that the graph lacks.
  std::optional<std::vector<torch::Argument>> find_arguments(Json list);

 private:
  /// Whether a name is being given to a new value, or refers to an earlier one.
  enum class Mention : uint8_t { definition, use };

  struct Named {
    torch::Variable::Kind kind = torch::Variable::Kind::unknown;
    std::optional<Json> record = {};
    std::optional<torch::VariableId> id = {};
  };

  torch::Node read_node(Json node);
  std::vector<torch::Argument> read_arguments(Json list, Mention mention);
  torch::Argument read_argument(Json argument, Mention mention);
  torch::Argument read_value(std::string_view kind, Json value, Mention mention);
  torch::Argument read_name(std::string_view name, Mention mention);
  void describe_tensor(Json meta, torch::Variable& variable);
  Shape read_sizes(Json list);

  Json graph_;
  torch::Program& program_;
  SizeParser& sizes_;
  std::unordered_map<std::string_view, Named> names_;
};

}  // namespace opweave::core
