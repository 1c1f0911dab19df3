// Turns a model into ONNX's wire format, with room left for the contents of its tensors.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// The contents of a file, as parts that can be written in any order. Gaps between them are zeros.
struct FilePlan {
  struct Part {
    uint64_t position = 0;
    /// Written in row-major order.
    TensorData data;
  };
  std::vector<Part> parts;
  uint64_t size = 0;

  void append(TensorData data);
  void append(std::string bytes);
};

struct EncodedModel {
  FilePlan model;
  /// Has no parts if all tensors are inline.
  FilePlan data;
};

/// If the initializers take `external_from` bytes or more, all but the small ones go to the file
/// `data_name`. Throws Error if the model's own file would be more than protobuf can read.
EncodedModel encode_model(const Model& model, uint64_t external_from, const std::string& data_name);
/// The same for the bytes of a ModelProto.
EncodedModel encode_serialized(std::string_view model, uint64_t external_from,
                               const std::string& data_name);

}  // namespace opweave::core
