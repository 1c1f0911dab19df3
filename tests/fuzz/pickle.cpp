#include "core/read/weights.hpp"
#include "tests/fuzz/fuzzer.hpp"

void opweave::core::parse(const std::string& input) {
  ZipEntries storages;
  for (int key = 0; key < 10; ++key) {
    storages[std::to_string(key)] = own_bytes(std::vector<std::byte>(96));
  }
  StoredWeights weights;
  read_pickled_weights(input, storages, "", weights);

  // A view that passes the checks must be safe to read.
  torch::Program program;
  for (const auto& [name, weight] : weights) {
    const Type type{weight.data.dtype, Shape(weight.data.shape.begin(), weight.data.shape.end())};
    program.graph.inputs.push_back({program.add({.type = type})});
    program.inputs.push_back({torch::Input::Role::buffer, name});
  }
  attach_weights(weights, program);
  for (const torch::Input& each : program.inputs) {
    if (each.data->byte_count() < 10000) each.data->bytes();
  }
}
