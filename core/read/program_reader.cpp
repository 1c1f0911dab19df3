#include "core/read/program_reader.hpp"

#include <fmt/format.h>

#include "core/diagnostics/error.hpp"
#include "core/read/graph_reader.hpp"

namespace opweave::core {
namespace {

using torch::Input;
using torch::Output;

constexpr int64_t schema_major = 8;

void check_schema(Json root) {
  const Json version = root["schema_version"];
  const int64_t major = version.is_int() ? version.integer() : version["major"].integer();
  if (major == schema_major) return;
  const std::string_view torch_version = root.string_or_empty("torch_version");
  throw Error(
      fmt::format("it has schema version {}{}{}, but opweave reads version {}", major,
                  torch_version.empty() ? "" : ", from torch ", torch_version, schema_major),
      major > schema_major ? "upgrade opweave, or export with torch 2.6 to 2.14"
                           : "export the model again with torch 2.6 or later");
}

Input read_input(Json spec, const torch::Argument& argument, const torch::Program& program) {
  const auto [kind, fields] = spec.choice();
  const auto named = [&](Input::Role role, std::string_view key) {
    return Input{role, std::string(fields[key].string())};
  };
  if (kind == "parameter") return named(Input::Role::parameter, "parameter_name");
  if (kind == "buffer") return named(Input::Role::buffer, "buffer_name");
  if (kind == "tensor_constant") return named(Input::Role::constant, "tensor_constant_name");
  if (kind == "constant_input") return named(Input::Role::unused, "name");
  if (kind == "custom_obj" || kind == "token") return {Input::Role::unused};
  if (kind != "user_input") malformed(fmt::format("an input has the unknown role '{}'", kind));
  const auto* variable = std::get_if<torch::VariableId>(&argument.value);
  if (variable == nullptr) return {Input::Role::unused};
  return {Input::Role::user, program[*variable].name};
}

Output read_output(Json spec) {
  const auto [kind, fields] = spec.choice();
  const auto new_state = [&](std::string_view key) {
    return Output{Output::Role::new_state, std::string(fields[key].string())};
  };
  if (kind == "buffer_mutation") return new_state("buffer_name");
  if (kind == "parameter_mutation") return new_state("parameter_name");
  if (kind == "user_input_mutation") return new_state("user_input_name");
  if (kind == "token") return {Output::Role::unused};
  if (kind != "user_output" && kind != "loss_output" && !kind.starts_with("gradient_to_")) {
    malformed(fmt::format("an output has the unknown role '{}'", kind));
  }
  return {Output::Role::user};
}

void read_signature(Json graph_module, torch::Program& program) {
  const std::vector<Json> inputs = graph_module["signature"]["input_specs"].items();
  const std::vector<Json> outputs = graph_module["signature"]["output_specs"].items();
  if (inputs.size() != program.graph.inputs.size() ||
      outputs.size() != program.graph.outputs.size()) {
    malformed("the signature does not match the graph");
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    program.inputs.push_back(read_input(inputs[i], program.graph.inputs[i], program));
  }
  for (const Json spec : outputs) program.outputs.push_back(read_output(spec));

  std::vector<Output*> returned;
  for (Output& output : program.outputs) {
    if (output.role == Output::Role::user) returned.push_back(&output);
  }
  std::vector<std::string> names = read_output_names(graph_module);
  if (names.size() != returned.size()) return;
  for (size_t i = 0; i < names.size(); ++i) returned[i]->name = std::move(names[i]);
}

std::vector<torch::ModuleCall> read_module_calls(Json graph_module, GraphReader& graph) {
  std::vector<torch::ModuleCall> calls;
  for (const Json entry : graph_module["module_call_graph"].items()) {
    const std::string_view path = entry["fqn"].string();
    const std::optional<Json> signature = entry.find("signature");
    if (path.empty() || !signature) continue;
    // A pass over the graph may have removed a value that the boundary still names.
    auto inputs = graph.find_arguments((*signature)["inputs"]);
    auto outputs = graph.find_arguments((*signature)["outputs"]);
    if (!inputs || !outputs) continue;
    calls.push_back({std::string(path), std::move(*inputs), std::move(*outputs)});
  }
  return calls;
}

}  // namespace

torch::Program read_program(Json root) {
  check_schema(root);
  const Json graph_module = root["graph_module"];
  torch::Program program;
  SizeParser sizes(program.sizes, read_symbols(root));
  GraphReader graph(graph_module["graph"], program, sizes);
  program.graph = graph.read();
  read_signature(graph_module, program);
  program.module_calls = read_module_calls(graph_module, graph);
  std::vector<size_t> given;
  const std::vector<Json> specs = graph_module["signature"]["input_specs"].items();
  for (size_t i = 0; i < specs.size(); ++i) {
    const std::string_view kind = specs[i].choice().first;
    if (kind == "user_input" || kind == "constant_input") given.push_back(i);
  }
  program.guards = read_guards(root, given);
  return program;
}

}  // namespace opweave::core
