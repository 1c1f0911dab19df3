#include "core/read/zip.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "core/read/checksum.hpp"
#include "core/read/limits.hpp"
#include "core/system/pending_file.hpp"

namespace opweave::core {
namespace {

constexpr const char* fetch_again = "download or save the file again";
/// The most of a compressed entry that is unpacked in memory.
constexpr uint64_t unpack_bytes = 4 << 20;

/// Lets libzip read a blob.
struct Cursor {
  const Blob* blob = nullptr;
  uint64_t position = 0;
  zip_error_t error = {};

  static zip_int64_t serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& [blob, position, error] = *static_cast<Cursor*>(self);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN:
        position = 0;
        return 0;
      case ZIP_SOURCE_READ:
        try {
          length = std::min(length, blob->size() - position);
          blob->read(position, {static_cast<std::byte*>(data), length});
          position += length;
          return static_cast<zip_int64_t>(length);
        } catch (const std::exception&) {
          zip_error_set(&error, ZIP_ER_READ, EIO);
          return -1;
        }
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t target =
            zip_source_seek_compute_offset(position, blob->size(), data, length, &error);
        if (target < 0) return -1;
        position = static_cast<uint64_t>(target);
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position);
      case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        status->size = blob->size();
        status->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error, data, length);
      default:
        return 0;
    }
  }
};

/// libzip's handle, which one thread at a time may use. Failures throw Error with the bare cause.
class Archive {
 public:
  Archive(std::shared_ptr<const Blob> source, std::string file_name)
      : source_(std::move(source)), file_name_(std::move(file_name)), cursor_{source_.get()} {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t* input = zip_source_function_create(Cursor::serve, &cursor_, &error);
    if (input != nullptr) handle_.reset(zip_open_from_source(input, ZIP_RDONLY, &error));
    const std::string cause = handle_ ? "" : zip_error_strerror(&error);
    zip_error_fini(&error);
    if (handle_) return;
    zip_source_free(input);
    throw Error(fmt::format("the archive is cut short or damaged ({})", cause), fetch_again);
  }

  const Blob& source() const { return *source_; }
  const std::string& file_name() const { return file_name_; }

  std::vector<zip_stat_t> list() const {
    std::vector<zip_stat_t> entries(static_cast<size_t>(zip_get_num_entries(handle_.get(), 0)));
    for (size_t i = 0; i < entries.size(); ++i) {
      if (zip_stat_index(handle_.get(), i, ZIP_FL_ENC_RAW, &entries[i]) != 0) {
        throw Error(zip_strerror(handle_.get()), fetch_again);
      }
    }
    return entries;
  }

  /// Where a stored entry's bytes begin. libzip does not tell, but shows it by reading the first.
  uint64_t locate(uint64_t index) {
    const std::scoped_lock lock(mutex_);
    std::byte first{};
    read(*open(index, ZIP_FL_COMPRESSED), {&first, 1});
    return cursor_.position - 1;
  }

  /// A compressed entry cannot be read from the middle, so the last few are kept unpacked.
  std::shared_ptr<const Blob> unpack(uint64_t index, uint64_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(unpacked_, index, &Unpacked::first);
    std::shared_ptr<const Blob> blob;
    if (found != unpacked_.end()) {
      blob = found->second;
      unpacked_.erase(found);
    } else {
      if (unpacked_.size() == 3) unpacked_.pop_front();
      blob = read_all(*open(index, 0), size);
    }
    unpacked_.emplace_back(index, blob);
    return blob;
  }

 private:
  using File = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
  using Unpacked = std::pair<uint64_t, std::shared_ptr<const Blob>>;

  File open(uint64_t index, zip_flags_t flags) const {
    File file(zip_fopen_index(handle_.get(), index, flags), zip_fclose);
    if (!file) throw Error(zip_strerror(handle_.get()));
    return file;
  }

  static void read(zip_file_t& file, std::span<std::byte> destination) {
    const zip_int64_t count = zip_fread(&file, destination.data(), destination.size());
    if (count < 0) throw Error(zip_file_strerror(&file));
    if (static_cast<size_t>(count) != destination.size()) throw Error("it ends early");
  }

  /// A large entry goes through a temporary file, as a transpose reads it in no particular order.
  std::shared_ptr<const Blob> read_all(zip_file_t& file, uint64_t size) const {
    std::vector<std::byte> block(std::min(size, unpack_bytes));
    if (block.size() == size) {
      read(file, block);
      return own_bytes(std::move(block));
    }
    try {
      const auto copy =
          std::make_shared<PendingFile>(std::filesystem::temp_directory_path() / "", size);
      for (uint64_t done = 0; done < size; done += block.size()) {
        block.resize(std::min(size - done, unpack_bytes));
        read(file, block);
        copy->write(done, block);
      }
      return produce_bytes(size, std::bind_front(&PendingFile::read, copy));
    } catch (const std::system_error& error) {
      throw EntryError(fmt::format("cannot unpack {} in the folder for temporary files: {}",
                                   file_name_, error.code().message()),
                       "set TMPDIR to another folder, or pack it without compression (zip -0)");
    }
  }

  std::shared_ptr<const Blob> source_;
  std::string file_name_;
  std::mutex mutex_;
  Cursor cursor_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> handle_{nullptr, zip_discard};
  std::deque<Unpacked> unpacked_;
};

class Entry final : public Blob {
 public:
  Entry(std::shared_ptr<Archive> archive, const zip_stat_t& status)
      : archive_(std::move(archive)), status_(status) {}

  uint64_t size() const override { return status_.size; }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    if (offset > size() || destination.size() > size() - offset) fail("it ends early");
    if (destination.empty()) return;
    with_bytes([&](const Blob& bytes, uint64_t start) {
      // In blocks, so that each is still in the cache for its checksum.
      while (!destination.empty()) {
        const auto block = destination.first(std::min<size_t>(destination.size(), 512 << 10));
        bytes.read(start + offset, block);
        checksum_.add(offset, block);
        offset += block.size();
        destination = destination.subspan(block.size());
      }
    });
  }

  void verify() const override {
    if (is_verified_) return;
    uint32_t crc = 0;
    if (size() != 0) {
      with_bytes(
          [&](const Blob& bytes, uint64_t start) { crc = checksum_.finish(bytes, start, size()); });
    }
    if (crc != status_.crc) fail("its CRC does not match");
    is_verified_ = true;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw EntryError(fmt::format("cannot read {}: the entry '{}' is damaged: {}",
                                 archive_->file_name(), status_.name, cause),
                     fetch_again);
  }

  /// Calls `use` with a blob that holds the entry's bytes, and where they start in it.
  template <class Use>
  void with_bytes(const Use& use) const {
    try {
      if (status_.comp_method != ZIP_CM_STORE) {
        return use(*archive_->unpack(status_.index, size()), 0);
      }
      // A header comes first, so no entry starts at 0.
      if (start_ == 0) start_ = archive_->locate(status_.index);
      if (size() > archive_->source().size() - start_) throw Error("it ends early");
      use(archive_->source(), start_);
    } catch (const EntryError&) {
      throw;
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  std::shared_ptr<Archive> archive_;
  zip_stat_t status_;
  mutable std::atomic<uint64_t> start_ = 0;
  mutable std::atomic<bool> is_verified_ = false;
  mutable PiecewiseChecksum checksum_;
};

bool is_litter(const std::string& path) {
  const std::string rooted = "/" + path;
  return rooted.ends_with('/') || rooted.find("/__MACOSX/") != std::string::npos ||
         rooted.compare(rooted.rfind('/'), 3, "/._") == 0;
}

}  // namespace

ZipEntries open_zip(std::shared_ptr<const Blob> source, const std::string& file_name) {
  uint64_t allowance = limits::expansion_bytes + (limits::expansion_ratio * source->size());
  const auto archive = std::make_shared<Archive>(std::move(source), file_name);
  ZipEntries entries;
  for (const zip_stat_t& status : archive->list()) {
    std::string path = status.name;
    // Some of Windows' own tools write these.
    std::ranges::replace(path, '\\', '/');
    if (status.encryption_method != ZIP_EM_NONE) {
      throw Error("the archive is encrypted", "pack it again without a password");
    }
    if (status.size > allowance) {
      throw Error(fmt::format("the archive unpacks to more than the limit of {} MiB plus {} times "
                              "its size",
                              limits::expansion_bytes >> 20, limits::expansion_ratio),
                  "if it is sound, pack it again without compression (zip -0)");
    }
    allowance -= status.size;
    if (!entries.emplace(path, std::make_shared<Entry>(archive, status)).second) {
      throw Error(fmt::format("the archive has two entries named '{}'", path), fetch_again);
    }
  }
  std::erase_if(entries, [](const auto& entry) { return is_litter(entry.first); });
  return entries;
}

}  // namespace opweave::core
