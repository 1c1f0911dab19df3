// A file as parts that are not loaded: how a model becomes such, and how they are written.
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

/// Stores bytes at a position. Is called by two threads in turn, in no particular order.
using Sink = std::function<void(uint64_t position, std::span<const std::byte> bytes)>;

/// Passes all of `plan` to `sink`, then verifies every blob that it read. `progress` gets the count
/// of bytes done, on the calling thread, and may throw.
void stream_file(const FilePlan& plan, const Sink& sink,
                 const std::function<void(uint64_t)>& progress);

}  // namespace opweave::core
