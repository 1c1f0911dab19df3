#include "core/write/destination.hpp"

#include <fmt/format.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <algorithm>

namespace opweave::core {
namespace {

namespace fs = std::filesystem;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using Names = std::set<std::string>;

/// Follows nested `fields` to the entries of `external_data`, and seeks past all else.
void find_locations(CodedInputStream& input, std::span<const int> fields, Names& names) {
  if (fields.empty()) {
    onnx::StringStringEntryProto entry;
    if (entry.MergeFromCodedStream(&input) && entry.key() == "location")
      names.insert(fs::path(entry.value()).lexically_normal().string());
    return;
  }
  while (const uint32_t tag = input.ReadTag()) {
    if (tag == WireFormatLite::MakeTag(fields[0], WireFormatLite::WIRETYPE_LENGTH_DELIMITED)) {
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      find_locations(input, fields.subspan(1), names);
      input.PopLimit(outer);
    } else if (!WireFormatLite::SkipField(&input, tag)) {
      return;
    }
  }
}

/// The data files that a file names, if it is a model that can be read.
Names data_of(const fs::path& path) {
  constexpr int fields[] = {onnx::ModelProto::kGraphFieldNumber,
                            onnx::GraphProto::kInitializerFieldNumber,
                            onnx::TensorProto::kExternalDataFieldNumber};
  Names names;
  try {
    if (!fs::is_regular_file(path)) return names;
    const Descriptor file = open_to_read(path);
    google::protobuf::io::FileInputStream stream(file.get());
    CodedInputStream input(&stream);
    uint64_t ir_version = 0;
    if (WireFormatLite::GetTagFieldNumber(input.ReadTag()) ==
            onnx::ModelProto::kIrVersionFieldNumber &&
        input.ReadVarint64(&ir_version)) {
      find_locations(input, fields, names);
    }
    return names;
  } catch (const std::system_error&) {
    return names;
  }
}

/// A link is itself replaced, since ONNX reads no data through one.
bool can_replace(const fs::path& path) {
  const fs::file_status status = fs::symlink_status(path);
  return !fs::exists(status) || fs::is_symlink(status) ||
         (fs::is_regular_file(status) && is_writable(path));
}

}  // namespace

Destination::Destination(const fs::path& given) : path_(fs::absolute(given)) {
  if (fs::is_directory(given)) throw std::system_error(EISDIR, std::generic_category());
  // A rename would get past the protection of a read-only file.
  require_success(!fs::exists(given) || is_writable(given));
  folders_.insert(fs::canonical(path_.parent_path()));
  while (fs::is_symlink(path_)) path_ = path_.parent_path() / fs::read_symlink(path_);
  path_ = fs::canonical(path_.parent_path()) / path_.filename();
  folders_.insert(path_.parent_path());

  // ONNX refuses a location with "..", and takes one that starts with '#' for an address.
  stem_ = path_.filename().string() + ".";
  for (size_t at = 0; (at = stem_.find("..", at)) != std::string::npos;) stem_[at] = '_';
  if (stem_.starts_with('#')) stem_[0] = '_';
}

fs::path Destination::data_path(int number) const {
  return path_.parent_path() / (stem_ + (number == 0 ? "data" : fmt::format("{}.data", number)));
}

Names Destination::data_of_other_models() const {
  Names names;
  std::error_code ignored;
  for (const fs::path& folder : folders_) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      if ((entry.is_symlink(ignored) ? fs::canonical(entry, ignored) : entry.path()) != path_)
        names.merge(data_of(entry));
    }
  }
  return names;
}

fs::path Destination::free_data_path() const {
  const Names taken = data_of_other_models();
  for (int number = 0;; ++number) {
    const fs::path name = data_path(number).filename();
    const auto is_free = [&](const fs::path& folder) { return can_replace(folder / name); };
    if (!taken.contains(name) && std::ranges::all_of(folders_, is_free)) return data_path(number);
  }
}

void Destination::publish(PendingFile& model, PendingFile* data, const fs::path& data_path) const {
  Names unused = data_of(path_);
  std::erase_if(unused, [&](const std::string& name) {
    return !name.starts_with(stem_) || !name.ends_with(".data") ||
           name.find('/') != std::string::npos || name == data_path.filename();
  });
  if (!unused.empty()) {
    for (const std::string& name : data_of_other_models()) unused.erase(name);
  }

  std::vector<Rename> renames;
  std::optional<TemporaryName> link;
  if (data != nullptr) {
    renames.push_back({data->finish(), data_path});
    for (const fs::path& folder : folders_) {
      if (folder == path_.parent_path()) continue;
      fs::create_symlink(data_path.lexically_relative(folder), link.emplace(folder).path);
      renames.push_back({link->path, folder / data_path.filename()});
    }
  }
  renames.push_back({model.finish(), path_});
  rename_together(renames);

  std::error_code ignored;
  for (const fs::path& folder : folders_) {
    for (const std::string& name : unused) {
      if (can_replace(folder / name)) fs::remove(folder / name, ignored);
    }
  }
}

}  // namespace opweave::core
