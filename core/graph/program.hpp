// The Torch graph: what a front end hands to the core. It still has views, writes and regions.
#pragma once

#include <complex>
#include <memory>
#include <variant>

#include "core/graph/type.hpp"
#include "core/tensor/tensor_data.hpp"

namespace opweave::core::torch {

/// An index into `Program::variables`.
enum class VariableId : uint32_t {};

/// A value that a node or an input defines, with whatever PyTorch recorded of it.
struct Variable {
  enum class Kind : uint8_t { unknown, tensor, integer, floating, boolean };

  std::string name = {};
  Kind kind = Kind::unknown;
  /// Of a tensor.
  Type type = {};
  std::optional<Layout> layout = {};
  /// Of an int.
  std::optional<Size> size = {};
};

struct Graph;
using GraphPointer = std::shared_ptr<const Graph>;

/// None, a literal, a variable, a list or a graph. Devices, layouts, memory formats and operators
/// are strings: "cpu", "strided", "channels_last", "aten::add.Tensor". An int above the range of
/// int64 is a uint64_t. Objects that no model can use, such as generators, are None.
struct Argument {
  using List = std::vector<Argument>;
  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::complex<double>, std::string,
               DType, VariableId, List, GraphPointer>
      value = {};
};

struct Node {
  /// See `op_name`.
  std::string op = {};
  std::vector<Argument> arguments = {};
  /// For each argument, its keyword, or nothing if it goes by position.
  std::vector<std::string> keywords = {};
  /// One for each item of a tuple result: a variable, a list of variables, or None.
  std::vector<Argument> results = {};
  std::string name = {};
  /// As torch writes them: a Python traceback, and `key,path,class` items joined by `;`.
  std::string stack_trace = {};
  std::string module_stack = {};
};

struct Graph {
  /// Variables; a literal holds the place of an argument that was baked in.
  std::vector<Argument> inputs = {};
  std::vector<Node> nodes = {};
  std::vector<Argument> outputs = {};
};

/// What one of the main graph's inputs stands for.
struct Input {
  /// A literal is a constant that is made anew on each call.
  enum class Role : uint8_t { user, parameter, buffer, constant, literal, unused };

  Role role = Role::user;
  /// The user's name for an input, or a weight's name in the `state_dict`.
  std::string name = {};
  /// Of a weight.
  std::shared_ptr<const TensorData> data = {};
};

/// What one of the main graph's outputs stands for.
struct Output {
  enum class Role : uint8_t { user, new_state, unused };

  Role role = Role::user;
  /// The key or field that the model returns it under, if any; or the `Input::name` it updates.
  std::string name = {};
};

/// The boundary of a module's call, where `preserve_module_call_signature` kept it.
struct ModuleCall {
  /// The module's path, with "@1" and so on for its later calls.
  std::string path = {};
  std::vector<Argument> inputs = {};
  std::vector<Argument> outputs = {};
};

struct Program {
  Sizes sizes;
  /// Of the main graph and of all subgraphs.
  std::vector<Variable> variables;
  Graph graph;
  /// Parallel to `graph.inputs` and `graph.outputs`.
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<ModuleCall> module_calls;
  /// What PyTorch assumed of the inputs, beyond the ranges of their sizes: expressions of Python,
  /// in which `inputs[N]` is the Nth of `inputs`.
  std::vector<std::string> guards;
  /// Schema strings that the front end knows, for ops that may have no other.
  std::vector<std::string> signatures;

  const Variable& operator[](VariableId id) const { return variables[static_cast<size_t>(id)]; }
  VariableId add(Variable variable) {
    variables.push_back(std::move(variable));
    return static_cast<VariableId>(variables.size() - 1);
  }
};

/// Calls `visit` on each of the arguments that is a T, within lists too.
template <class T, class Visit>
void for_each_of(const Argument::List& arguments, const Visit& visit) {
  for (const Argument& argument : arguments) {
    if (const auto* found = std::get_if<T>(&argument.value)) visit(*found);
    if (const auto* list = std::get_if<Argument::List>(&argument.value))
      for_each_of<T>(*list, visit);
  }
}

/// Marks the variables that the graph reads, within its subgraphs too.
void mark_used(const Graph& graph, std::vector<bool>& is_used);

/// Our name for a target as torch serialises it. "torch.ops.aten.relu.default" is "aten::relu";
/// "_operator.add", "math.floor" and "torch.sym_max" are in "operator::"; any other Python
/// function is in "python::", by its last name.
std::string op_name(std::string_view target);

}  // namespace opweave::core::torch
