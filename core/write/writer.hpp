// Stores a model as ONNX, streaming its weights.
#pragma once

#include <filesystem>

#include "core/graph/model.hpp"

namespace opweave::core {

enum class ExternalData : uint8_t { automatic, always, never };

struct WriteOptions {
  ExternalData external_data = ExternalData::automatic;
  /// Called on the calling thread as bytes are written. It may throw to stop the write.
  std::function<void(uint64_t written, uint64_t total)> progress = [](uint64_t, uint64_t) {};
};

struct Written {
  uint64_t bytes = 0;
  /// Empty if all weights are in the model's own file.
  std::filesystem::path data_path = {};
};

/// Files appear only when whole. On failure it throws Error and leaves earlier files as they were.
Written write_model(const Model& model, const std::filesystem::path& path,
                    const WriteOptions& options = {});
/// The same for the bytes of a ModelProto that has its weights inline.
Written write_serialized(std::string_view model, const std::filesystem::path& path,
                         const WriteOptions& options = {});

/// The model with all weights inline. Throws Error past protobuf's limit of 2 GiB.
std::string serialize_model(const Model& model);

/// Writes a small file in the same way: whole, or not at all.
void write_text_file(const std::filesystem::path& path, std::string_view text);

}  // namespace opweave::core
