#include "core/write/writer.hpp"

#include <fmt/format.h>

#include <cstring>

#include "core/diagnostics/error.hpp"
#include "core/write/destination.hpp"
#include "core/write/file_plan.hpp"

namespace opweave::core {
namespace {

namespace fs = std::filesystem;
using Encode = std::function<EncodedModel(uint64_t external_from, const std::string& data_name)>;

constexpr uint64_t never_external = UINT64_MAX;

uint64_t external_from(ExternalData choice) {
  if (choice == ExternalData::automatic) return uint64_t{1536} << 20;
  return choice == ExternalData::always ? 0 : never_external;
}

const char* advice(int code) {
  if (code == ENOSPC || code == EDQUOT) return "free some space, or write to another disk";
  if (code == EFBIG) return "raise the limit on file sizes (ulimit -f), or write to another disk";
  if (code == ENOENT) return "create its folder first";
  return code == EISDIR ? "give the path of a file" : "";
}

/// `before` is how much of `total` was done earlier.
void fill(const PendingFile& file, const FilePlan& plan, const WriteOptions& options,
          uint64_t before, uint64_t total) {
  stream_file(
      plan, [&](uint64_t at, std::span<const std::byte> bytes) { file.write(at, bytes); },
      [&](uint64_t done) { options.progress(before + done, total); });
}

// The pieces come in no order, and a damaged weight shows only at the end, so a file goes between.
Written write_to_stream(const Encode& encode, const fs::path& path, const WriteOptions& options) {
  const bool wants_data = options.external_data == ExternalData::always;
  const EncodedModel encoded = encode(wants_data ? 0 : never_external, "data");
  if (!encoded.data.parts.empty())
    throw Error("cannot write " + path.string() + ": external data needs ordinary files");
  const uint64_t size = encoded.model.size;
  const PendingFile file(fs::temp_directory_path() / "", size);
  fill(file, encoded.model, options, 0, size);
  file.copy_to_stream(path, [&] { options.progress(size, size); });
  return {size};
}

Written write_to_folder(const Encode& encode, const fs::path& path, const WriteOptions& options) {
  const Destination destination(path);
  const uint64_t threshold = external_from(options.external_data);
  EncodedModel encoded = encode(threshold, destination.data_path().filename());
  const uint64_t total = encoded.model.size + encoded.data.size;
  std::optional<PendingFile> data;
  fs::path data_path;
  Descriptor lock;
  if (!encoded.data.parts.empty()) {
    fill(data.emplace(destination.data_path(), encoded.data.size), encoded.data, options, 0, total);
    // The name is chosen only now, as a model may have been renamed during the long write.
    lock = lock_folder(destination.path().parent_path());
    data_path = destination.free_data_path();
    if (data_path != destination.data_path()) encoded = encode(threshold, data_path.filename());
  }
  const uint64_t size = encoded.model.size + encoded.data.size;
  PendingFile model(destination.path(), encoded.model.size);
  fill(model, encoded.model, options, encoded.data.size, size);
  if (!data) lock = lock_folder(destination.path().parent_path());
  destination.publish(model, data ? &*data : nullptr, data_path);
  return {size, data_path};
}

Written write(const Encode& encode, const fs::path& path, const WriteOptions& options) {
  try {
    return (is_stream(path) ? write_to_stream : write_to_folder)(encode, path, options);
  } catch (const std::system_error& error) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), error.code().message()),
                advice(error.code().value()));
  }
}

}  // namespace

Written write_model(const Model& model, const fs::path& path, const WriteOptions& options) {
  return write(std::bind_front(encode_model, std::cref(model)), path, options);
}

Written write_serialized(std::string_view model, const fs::path& path,
                         const WriteOptions& options) {
  return write(std::bind_front(encode_serialized, model), path, options);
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

void write_text_file(const fs::path& path, std::string_view text) {
  EncodedModel encoded;
  encoded.model.append(std::string(text));
  write([&](uint64_t, const std::string&) { return encoded; }, path, {});
}

}  // namespace opweave::core
