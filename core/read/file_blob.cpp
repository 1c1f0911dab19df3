#include "core/read/file_blob.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "core/diagnostics/error.hpp"
#include "core/tensor/descriptor.hpp"

namespace opweave::core {
namespace {

std::string last_failure() { return std::generic_category().message(errno); }

/// Uses `pread`, since a memory map would count in full toward the process's peak.
class FileBlob final : public Blob {
 public:
  FileBlob(Descriptor file, uint64_t size) : file_(std::move(file)), size_(size) {}

  uint64_t size() const override { return size_; }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    while (!destination.empty()) {
      const ssize_t count =
          ::pread(file_.get(), destination.data(), destination.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw Error(last_failure());
      if (count == 0) throw Error("the file got shorter while it was being read");
      offset += static_cast<uint64_t>(count);
      destination = destination.subspan(static_cast<size_t>(count));
    }
  }

 private:
  Descriptor file_;
  uint64_t size_;
};

}  // namespace

std::shared_ptr<const Blob> open_file(const std::filesystem::path& path) {
  // Opening a pipe would otherwise wait for a writer.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || ::fstat(file.get(), &status) != 0) throw Error(last_failure());
  if (S_ISDIR(status.st_mode)) {
    throw Error("it is a folder", "give the .pt2 file that torch.export.save wrote");
  }
  if (!S_ISREG(status.st_mode)) {
    throw Error("it is a pipe or a device", "save the archive to a file first");
  }
  return std::make_shared<FileBlob>(std::move(file), static_cast<uint64_t>(status.st_size));
}

}  // namespace opweave::core
