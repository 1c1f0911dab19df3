#include "core/system/pending_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <random>
#include <ranges>

namespace opweave::core {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t large_bytes = 1 << 30;

fs::path unused_name_in(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format(".opweave-{:08x}{:08x}.tmp", random(), random());
}

Descriptor create(const fs::path& name) {
#ifdef O_TMPFILE
  // Such a file can be given a name only through /proc.
  if (::access("/proc/self/fd", X_OK) == 0) {
    Descriptor file(::open(name.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
    if (file) return file;
  }
#endif
  Descriptor file(::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
  require_success(file.allocated());
  return file;
}

}  // namespace

TemporaryName::TemporaryName(const fs::path& folder) : path(unused_name_in(folder)) {}
TemporaryName::~TemporaryName() { ::unlink(path.c_str()); }

PendingFile::PendingFile(const fs::path& replaced, uint64_t size)
    : name_(replaced.parent_path()), file_(create(name_.path)) {
  if (struct stat earlier{}; ::stat(replaced.c_str(), &earlier) == 0 && S_ISREG(earlier.st_mode))
    ::fchmod(file_.get(), earlier.st_mode & 0777);
#ifdef __linux__
  // A large file takes over the cached pages of the one that it replaces, as it would if it were
  // written over it. Otherwise it pushes other files out of the cache, such as the input.
  if (size >= large_bytes) {
    const Descriptor earlier(::open(replaced.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (earlier) ::posix_fadvise(earlier.get(), 0, 0, POSIX_FADV_DONTNEED);
  }
  // A full disk shows at once, and the writes find their blocks ready.
  if (::fallocate(file_.get(), 0, 0, static_cast<off_t>(size)) == 0) return;
  require_success(errno != ENOSPC && errno != EDQUOT);
#endif
  require_success(::ftruncate(file_.get(), static_cast<off_t>(size)) == 0);
}

void PendingFile::write(uint64_t position, std::span<const std::byte> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(file_.get(), &bytes[done], bytes.size() - done,
                                   static_cast<off_t>(position + done));
    if (count == 0) errno = ENOSPC;
    require_success(count > 0 || errno == EINTR);
    if (count > 0) done += static_cast<size_t>(count);
  }
}

const fs::path& PendingFile::finish() {
  if (!fs::exists(name_.path)) {
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    require_success(
        ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name_.path.c_str(), AT_SYMLINK_FOLLOW) == 0);
  }
  const int number = file_.get();
  file_.release();
  // Network file systems report failed writes only now.
  require_success(::close(number) == 0);
  return name_.path;
}

void PendingFile::copy_to_stream(const fs::path& path, const std::function<void()>& poll) const {
  Descriptor stream;
  for (; !stream; poll()) {
    // Opening standard output again would lose its position, and fails for a socket.
    stream.reset(is_standard_output(path) ? ::dup(STDOUT_FILENO)
                                          : ::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    require_success(stream || errno == EINTR);
  }
  std::vector<std::byte> block(64 << 10);
  for (uint64_t done = 0;; poll()) {
    const size_t length = read_at(file_, done, block);
    if (length == 0) return;
    const ssize_t count = ::write(stream.get(), block.data(), length);
    require_success(count >= 0 || errno == EINTR);
    if (count > 0) done += static_cast<uint64_t>(count);
  }
}

void rename_together(const std::vector<Rename>& renames) {
  std::vector<Rename> steps;
  for (const Rename& each : std::views::reverse(renames)) {
    if (renames.size() > 1 && fs::exists(fs::symlink_status(each.to)))
      steps.push_back({each.to, unused_name_in(each.to.parent_path())});
  }
  const size_t set_aside = steps.size();
  steps.insert(steps.end(), renames.begin(), renames.end());
  size_t done = 0;
  try {
    for (; done < steps.size(); ++done) fs::rename(steps[done].from, steps[done].to);
  } catch (const std::system_error&) {
    while (done-- > 0) fs::rename(steps[done].to, steps[done].from);
    throw;
  }
  for (size_t i = 0; i < set_aside; ++i) ::unlink(steps[i].to.c_str());
}

}  // namespace opweave::core
