#include "core/system/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace opweave::core {
namespace fs = std::filesystem;

void require_success(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error(errno, std::generic_category());
}

Descriptor open_to_read(const fs::path& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  require_success(file.allocated());
  return file;
}

uint64_t size_of(const Descriptor& file) {
  struct stat status{};
  require_success(::fstat(file.get(), &status) == 0);
  return static_cast<uint64_t>(status.st_size);
}

size_t read_at(const Descriptor& file, uint64_t position, std::span<std::byte> destination) {
  size_t done = 0;
  for (ssize_t count = -1; count != 0 && done < destination.size();) {
    count = ::pread(file.get(), &destination[done], destination.size() - done,
                    static_cast<off_t>(position + done));
    require_success(count >= 0 || errno == EINTR);
    if (count > 0) done += static_cast<size_t>(count);
  }
  return done;
}

bool is_standard_output(const fs::path& path) {
  struct stat named{};
  struct stat output{};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
         named.st_dev == output.st_dev && named.st_ino == output.st_ino;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || is_standard_output(path);
}

bool is_writable(const fs::path& path) { return ::access(path.c_str(), W_OK) == 0; }

Descriptor lock_folder(const fs::path& path) {
  Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A run holds the lock for moments. A longer holder is some other program, such as a `flock`
  // around this very command, which waiting would never outlast.
  for (int attempt = 0; folder && attempt < 2000; ++attempt) {
    if (::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    ::usleep(5000);
  }
  return folder;
}

}  // namespace opweave::core
