#include "core/write/writer.hpp"

#include <cstring>

#include "core/diagnostics/error.hpp"
#include "core/write/pending_file.hpp"
#include "core/write/stream.hpp"

namespace opweave::core {
namespace {

constexpr uint64_t never_external = UINT64_MAX;

uint64_t external_from(ExternalData choice) {
  if (choice == ExternalData::automatic) return uint64_t{1536} << 20;
  return choice == ExternalData::always ? 0 : never_external;
}

}  // namespace

Written write_model(const Model& model, const std::filesystem::path& path,
                    const WriteOptions& options) {
  const std::filesystem::path data_path = path.string() + ".data";
  const EncodedModel encoded =
      encode_model(model, external_from(options.external_data), data_path.filename().string());
  const Written written{encoded.model.size + encoded.data.size, !encoded.data.parts.empty()};

  const auto fill = [&](const PendingFile& file, const FilePlan& plan, uint64_t before) {
    stream_file(
        plan, [&](uint64_t at, std::span<const std::byte> bytes) { file.write(at, bytes); },
        [&](uint64_t done) {
          if (options.progress) options.progress(before + done, written.bytes);
        });
  };

  PendingFile model_file(path, encoded.model.size);
  std::optional<PendingFile> data_file;
  if (written.has_external_data) {
    if (!model_file.is_stream()) data_file.emplace(data_path, encoded.data.size);
    if (!data_file || data_file->is_stream()) {
      throw Error("cannot write " + path.string() + ": external data needs ordinary files");
    }
    fill(*data_file, encoded.data, 0);
  }
  fill(model_file, encoded.model, encoded.data.size);

  const Descriptor lock = lock_folder_of(path);
  if (data_file) {
    model_file.publish_after(*data_file);
    return written;
  }
  // With no earlier model at the path, the data may belong to one that was renamed.
  std::error_code ignored;
  const bool replaces_model = std::filesystem::is_regular_file(path, ignored);
  model_file.publish();
  if (replaces_model) ::unlink(data_path.c_str());
  return written;
}

std::string serialize_model(const Model& model) {
  const FilePlan plan = encode_model(model, never_external, "").model;
  std::string result(plan.size, '\0');
  const auto store = [&](uint64_t position, std::span<const std::byte> bytes) {
    std::memcpy(result.data() + position, bytes.data(), bytes.size());
  };
  stream_file(plan, store, {});
  return result;
}

void write_text_file(const std::filesystem::path& path, std::string_view text) {
  PendingFile file(path, text.size());
  file.write(0, std::as_bytes(std::span(text)));
  file.publish();
}

}  // namespace opweave::core
