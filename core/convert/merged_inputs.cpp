#include "core/convert/merged_inputs.hpp"

#include <fmt/format.h>

namespace opweave::core {
namespace {

void mark(const torch::Argument::List& arguments, std::vector<bool>& is_read) {
  for (const torch::Argument& argument : arguments) {
    if (const auto* list = std::get_if<torch::Argument::List>(&argument.value))
      mark(*list, is_read);
    if (const auto* id = std::get_if<torch::VariableId>(&argument.value)) {
      is_read[static_cast<size_t>(*id)] = true;
    }
  }
}

}  // namespace

void warn_of_merged_inputs(const torch::Program& program, Report& report) {
  std::vector<bool> is_read(program.variables.size());
  for (const torch::Node& node : program.graph.nodes) mark(node.arguments, is_read);
  mark(program.graph.outputs, is_read);

  std::map<std::pair<DType, Shape>, std::vector<std::string>> unread;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const torch::Input& input = program.inputs[i];
    const auto* id = std::get_if<torch::VariableId>(&program.graph.inputs[i].value);
    if (input.role != torch::Input::Role::user || id == nullptr) continue;
    const Type& type = program[*id].type;
    if (!type.shape) continue;
    std::vector<std::string>& alike = unread[{type.dtype, *type.shape}];
    if (!is_read[static_cast<size_t>(*id)]) {
      alike.push_back(input.name);
      continue;
    }
    for (const std::string& name : alike) {
      report.diagnostics.push_back(
          {.severity = Diagnostic::Severity::warning,
           .code = "unread-input",
           .message = fmt::format("the program never reads its input '{}'", name),
           .help = fmt::format("if one tensor was the example for both '{}' and '{}', PyTorch has "
                               "merged them: export again with a clone for each",
                               name, input.name)});
    }
    alike.clear();
  }
}

}  // namespace opweave::core
