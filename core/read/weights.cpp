#include "core/read/weights.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/read/limits.hpp"
#include "core/read/program_reader.hpp"

namespace opweave::core {
namespace {

std::vector<int64_t> read_ints(Json list) {
  return mapped(list.items(), [](Json item) { return item["as_int"].integer(); });
}

[[noreturn]] void refuse_without_data(const std::string& name) {
  throw Error(fmt::format("the weight '{}' has no data: the model was exported on the meta device "
                          "or with fake tensors",
                          name),
              "load the real weights into the model, then export and save it again");
}

/// Whether no arithmetic on the view overflows, and all its elements lie within its blob.
bool lies_within_storage(const TensorData& data) {
  if (data.strides.size() != data.shape.size() || data.offset < 0) return false;
  const auto width = static_cast<int64_t>(element_size(data.dtype));
  int64_t bytes = width;
  int64_t last = data.offset;
  for (size_t axis = 0; axis < data.shape.size(); ++axis) {
    int64_t reach = 0;
    if (data.strides[axis] < 0 || __builtin_mul_overflow(bytes, data.shape[axis], &bytes) ||
        __builtin_mul_overflow(data.shape[axis] - 1, data.strides[axis], &reach) ||
        __builtin_add_overflow(last, reach, &last)) {
      return false;
    }
  }
  return static_cast<uint64_t>(last) < data.blob->size() / element_size(data.dtype);
}

TensorData checked(const std::string& name, const StoredWeight& weight, const Type& expected) {
  if (weight.kind == StoredWeight::Kind::foreign) {
    throw Error(fmt::format("the weight '{}' is a tensor subclass or another pickled object, which "
                            "only Python can load",
                            name),
                "export with plain tensors: run_decompositions() unwraps most subclasses");
  }
  if (weight.kind == StoredWeight::Kind::no_data) refuse_without_data(name);
  TensorData data = weight.data;
  if (data.dtype != expected.dtype || data.shape != expected.static_shape()) {
    malformed(fmt::format("the weight '{}' is not of the type that the graph expects", name));
  }
  if (data.element_count() == 0) {
    return {data.dtype, data.shape, contiguous_strides(data.shape), 0, data.blob};
  }
  if (data.blob->size() == 0) refuse_without_data(name);
  if (!lies_within_storage(data)) {
    malformed(fmt::format("the weight '{}' reaches outside its storage", name));
  }
  // The stride of an axis of one element is never applied, so nothing has bounded it.
  for (size_t axis = 0; axis < data.shape.size(); ++axis) {
    if (data.shape[axis] == 1) data.strides[axis] = 1;
  }
  return data;
}

}  // namespace

void read_weight_config(Json config, const ZipEntries& entries, const std::string& folder,
                        StoredWeights& weights) {
  for (const auto& [name, record] : config["config"].members()) {
    StoredWeight& weight = weights[std::string(name)];
    const std::optional<Json> meta = record.find("tensor_meta");
    if (!meta || record["use_pickle"].boolean()) continue;
    const std::string path = folder + std::string(record["path_name"].string());
    const auto entry = entries.find(path);
    if (entry == entries.end()) {
      throw Error(
          fmt::format("the entry '{}', which holds the weight '{}', is missing", path, name),
          "download or save the file again");
    }
    weight = {
        StoredWeight::Kind::tensor,
        {read_dtype((*meta)["dtype"]), read_ints((*meta)["sizes"]), read_ints((*meta)["strides"]),
         (*meta)["storage_offset"]["as_int"].integer(), entry->second}};
  }
}

void attach_weights(const StoredWeights& weights, torch::Program& program) {
  uint64_t repeated = 0;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    torch::Input& input = program.inputs[i];
    if (input.role == torch::Input::Role::user || input.role == torch::Input::Role::unused)
      continue;
    const auto found = weights.find(input.name);
    if (found == weights.end()) {
      throw Error(fmt::format("the weight '{}' is not in the archive", input.name),
                  "save the program again with torch.export.save, which includes its weights");
    }
    const auto* variable = std::get_if<torch::VariableId>(&program.graph.inputs[i].value);
    if (variable == nullptr) malformed(fmt::format("the weight '{}' is no tensor", input.name));
    TensorData data = checked(input.name, found->second, program[*variable].type);

    repeated += data.byte_count() - std::min(data.byte_count(), data.blob->size());
    if (repeated > limits::repeated_bytes) {
      throw Error(fmt::format("weights such as '{}' repeat their elements, to more than the limit "
                              "of {} GiB",
                              input.name, limits::repeated_bytes >> 30),
                  "store the small tensor, and expand it in forward()");
    }
    input.data = std::make_shared<const TensorData>(std::move(data));
  }
}

}  // namespace opweave::core
