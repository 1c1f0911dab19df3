#include "core/read/archive.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/read/limits.hpp"
#include "core/read/program_reader.hpp"
#include "core/read/weights.hpp"
#include "core/read/zip.hpp"
#include "core/system/files.hpp"

namespace opweave::core {
namespace {

/// No memory map, since that would count in full toward the process's peak. The file stays open,
/// so later renames do not matter.
std::shared_ptr<const Blob> open_file(const std::filesystem::path& path) {
  const auto file = std::make_shared<const Descriptor>(open_to_read(path));
  if (is_directory(path))
    throw Error("it is a folder", "give the .pt2 file that torch.export.save wrote");
  if (is_other(path)) throw Error("it is a pipe or a device", "save the archive to a file first");
  return produce_bytes(size_of(*file), [file](uint64_t offset, std::span<std::byte> destination) {
    try {
      if (read_at(*file, offset, destination) < destination.size())
        throw Error("the file got shorter while it was being read");
    } catch (const std::system_error& error) {
      throw Error(error.what());
    }
  });
}

/// The outermost folder, with its `/`, that holds a file of this name. Archives get renamed and
/// repacked, so it can be any.
std::optional<std::string> folder_with(const ZipEntries& entries, std::string_view name) {
  std::multimap<ptrdiff_t, std::string> by_depth;
  for (const auto& [path, entry] : entries) {
    if (!path.ends_with(name)) continue;
    std::string folder = path.substr(0, path.size() - name.size());
    if (!folder.empty() && !folder.ends_with('/')) continue;
    by_depth.emplace(std::ranges::count(path, '/'), std::move(folder));
  }
  if (by_depth.empty()) return std::nullopt;
  if (by_depth.count(by_depth.begin()->first) > 1) {
    throw Error("it holds the contents of several archives", "pack each in a file of its own");
  }
  return by_depth.begin()->second;
}

std::string read_entry(const ZipEntries& entries, const std::string& path, uint64_t limit) {
  const Blob& entry = *entries.at(path);
  if (entry.size() > limit) {
    throw Error(
        fmt::format("the entry '{}' is larger than the limit of {} MiB", path, limit >> 20));
  }
  std::string text;
  text.reserve(entry.size() + simdjson::SIMDJSON_PADDING);
  text.resize(entry.size());
  entry.read(0, std::as_writable_bytes(std::span(text)));
  entry.verify();
  return text;
}

void check_byte_order(const ZipEntries& entries, const std::string& root) {
  const std::string path = root + "byteorder";
  if (entries.contains(path) && read_entry(entries, path, 1 << 20).starts_with("big")) {
    throw Error("it was saved on a big-endian machine", "save it again on a little-endian one");
  }
}

class ArchiveReader {
 public:
  explicit ArchiveReader(const std::filesystem::path& path) : file_name_(path.string()) {
    std::shared_ptr<const Blob> file = open_file(path);
    require_zip(*file, file_name_);
    entries_ = open_zip(std::move(file), file_name_);
  }

  torch::Program read(const std::string& model) {
    if (const auto root = folder_with(entries_, "archive_format"))
      return read_package(*root, model);
    if (const auto root = folder_with(entries_, flat_program)) return read_flat(*root, model);
    refuse_other_archive(entries_, file_name_);
  }

 private:
  static constexpr const char* flat_program = "serialized_exported_program.json";

  /// The layout of torch 2.6 and 2.7.
  torch::Program read_flat(const std::string& root, const std::string& model) {
    choose({"model"}, model);
    const std::string text = respell_python_numbers(read_json(root + flat_program));
    torch::Program program = read_program(JsonDocument(text).root());
    add_pickled(root + "serialized_state_dict.pt");
    add_pickled(root + "serialized_constants.pt");
    attach_weights(weights_, program);
    return program;
  }

  /// The layout of torch 2.8 and later.
  torch::Program read_package(const std::string& root, const std::string& model) {
    const std::vector<std::string> names = models_in(root + "models/");
    if (names.empty()) refuse_other_archive(entries_, file_name_);
    const std::string name = choose(names, model);
    check_byte_order(entries_, root);
    torch::Program program =
        read_program(JsonDocument(read_json(fmt::format("{}models/{}.json", root, name))).root());
    for (const char* kind : {"weights", "constants"}) {
      const std::string folder = fmt::format("{}data/{}/", root, kind);
      const std::string config = fmt::format("{}{}_{}_config.json", folder, name, kind);
      if (entries_.contains(config)) {
        read_weight_config(JsonDocument(read_json(config)).root(), entries_, folder, weights_);
      } else {
        add_pickled(folder + name + ".pt");
      }
    }
    attach_weights(weights_, program);
    return program;
  }

  std::string read_json(const std::string& path) const {
    return read_entry(entries_, path, limits::json_bytes);
  }

  std::vector<std::string> models_in(const std::string& folder) const {
    constexpr std::string_view ending = ".json";
    std::vector<std::string> names;
    for (const auto& [path, entry] : entries_) {
      if (!path.starts_with(folder) || !path.ends_with(ending)) continue;
      names.push_back(path.substr(folder.size(), path.size() - folder.size() - ending.size()));
    }
    return names;
  }

  static std::string choose(const std::vector<std::string>& names, const std::string& wanted) {
    if (wanted.empty() && names.size() == 1) return names[0];
    if (std::ranges::find(names, wanted) != names.end()) return wanted;
    throw Error(wanted.empty() ? fmt::format("it holds {} models", names.size())
                               : fmt::format("it holds no model named '{}'", wanted),
                fmt::format("choose with --model among: {}", fmt::join(names, ", ")));
  }

  /// The entry is an archive of its own. If it is missing, any weight that it should hold will be.
  void add_pickled(const std::string& path) {
    const auto found = entries_.find(path);
    if (found == entries_.end() || found->second->size() == 0) return;
    const ZipEntries inner = open_zip(found->second, file_name_);
    const std::optional<std::string> root = folder_with(inner, "data.pkl");
    if (!root) malformed(fmt::format("the entry '{}' holds no pickle", path));
    check_byte_order(inner, *root);
    read_pickled_weights(read_entry(inner, *root + "data.pkl", limits::pickle_bytes), inner,
                         *root + "data/", weights_);
  }

  std::string file_name_;
  ZipEntries entries_;
  StoredWeights weights_;
};

}  // namespace

torch::Program read_archive(const std::filesystem::path& path, const std::string& model) {
  try {
    return ArchiveReader(path).read(model);
  } catch (const EntryError&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw Error(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
}

}  // namespace opweave::core
