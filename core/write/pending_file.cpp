#include "core/write/pending_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <random>
#include <vector>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t large_bytes = 1 << 30;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

fs::path unused_name_in(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format(".opweave-{:08x}{:08x}.tmp", random(), random());
}

/// Lets a large file take over the cached pages of the one that it will replace, as it would if it
/// were written over it. Otherwise it pushes other files out of the cache, such as the input.
void drop_from_cache([[maybe_unused]] const fs::path& path) {
#ifdef POSIX_FADV_DONTNEED
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.is_open()) ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
#endif
}

const char* advice(int code) {
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      return "free some space, or write to another disk";
    case EFBIG:
      return "raise the limit on file sizes (ulimit -f), or write to another disk";
    case ENOENT:
      return "create its folder first";
    case EISDIR:
      return "give the path of a file";
    default:
      return "";
  }
}

}  // namespace

PendingFile::PendingFile(fs::path path, uint64_t size) : path_(std::move(path)) {
  struct stat earlier{};
  const bool exists = ::stat(path_.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) fail(errno);
  if (exists && S_ISDIR(earlier.st_mode)) fail(EISDIR);
  is_stream_ = exists && !S_ISREG(earlier.st_mode);
  // A rename would get past the protection of a read-only file.
  if (exists && ::access(path_.c_str(), W_OK) != 0) fail(errno);

  std::error_code error;
  target_ = exists && !is_stream_ ? fs::canonical(path_, error) : path_;
  const fs::path folder = is_stream_ ? fs::temp_directory_path(error) : folder_of(target_);
  if (error) fail(error.value());
  open_in(folder);
  if (exists && !is_stream_) {
    ::fchmod(file_.get(), earlier.st_mode & 0777);
    if (size >= large_bytes) drop_from_cache(target_);
  }
  try {
    reserve(size);
  } catch (...) {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
    throw;
  }
}

PendingFile::~PendingFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void PendingFile::fail(int code) const {
  throw Error(
      fmt::format("cannot write {}: {}", path_.string(), std::generic_category().message(code)),
      advice(code));
}

void PendingFile::open_in(const fs::path& folder) {
#ifdef O_TMPFILE
  // Such a file can be given a name only through /proc.
  if (::access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
    if (file_.is_open()) return;
  }
#endif
  fs::path name = unused_name_in(folder);
  file_ = Descriptor(::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
  if (!file_.is_open()) fail(errno);
  temporary_ = std::move(name);
}

void PendingFile::reserve(uint64_t size) const {
#ifdef __linux__
  // A full disk shows at once, and the writes find their blocks ready.
  if (::fallocate(file_.get(), 0, 0, static_cast<off_t>(size)) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT) fail(errno);
#endif
  if (::ftruncate(file_.get(), static_cast<off_t>(size)) != 0) fail(errno);
}

void PendingFile::write(uint64_t position, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail(count < 0 ? errno : ENOSPC);
    position += static_cast<uint64_t>(count);
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

void PendingFile::copy_to_stream() const {
  const Descriptor stream(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  if (!stream.is_open()) fail(errno);
  std::vector<char> block(64 << 10);
  for (off_t position = 0;;) {
    ssize_t count = ::pread(file_.get(), block.data(), block.size(), position);
    if (count == 0) return;
    if (count > 0) count = ::write(stream.get(), block.data(), static_cast<size_t>(count));
    if (count < 0) fail(errno);
    position += count;
  }
}

/// Does all that is likely to fail, and leaves only the rename.
void PendingFile::finish() {
  if (!file_.is_open()) return;
  if (temporary_.empty()) {
    fs::path name = unused_name_in(folder_of(target_));
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail(errno);
    }
    temporary_ = std::move(name);
  }
  // Network file systems report failed writes only now.
  if (::close(file_.release()) != 0) fail(errno);
}

void PendingFile::publish() {
  if (is_stream_) return copy_to_stream();
  finish();
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
}

void PendingFile::publish_after(PendingFile& companion) {
  finish();
  companion.finish();
  const fs::path& place = companion.target_;
  const fs::path aside = unused_name_in(folder_of(place));
  const bool had_earlier = ::rename(place.c_str(), aside.c_str()) == 0;
  if (!had_earlier && errno != ENOENT) companion.fail(errno);
  try {
    companion.publish();
    publish();
  } catch (...) {
    std::error_code ignored;
    if (had_earlier) {
      fs::rename(aside, place, ignored);
    } else {
      fs::remove(place, ignored);
    }
    throw;
  }
  if (had_earlier) ::unlink(aside.c_str());
}

Descriptor lock_folder_of(const fs::path& path) {
  Descriptor folder(::open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // A run holds the lock for moments. A longer holder is some other program, such as a `flock`
  // around this very command, which waiting would never outlast.
  for (int attempt = 0; folder.is_open() && attempt < 2000; ++attempt) {
    if (::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    ::usleep(5000);
  }
  return folder;
}

}  // namespace opweave::core
