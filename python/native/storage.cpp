#include "python/native/storage.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <string_view>

#include "core/diagnostics/error.hpp"

namespace opweave::python {
namespace {

namespace nb = nanobind;

size_t hash(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

Storage::Storage(nb::object storage)
    : storage_(std::move(storage)),
      bytes_(static_cast<const std::byte*>(PyLong_AsVoidPtr(storage_.attr("data_ptr")().ptr())),
             nb::cast<size_t>(storage_.attr("nbytes")())),
      is_file_(!storage_.attr("filename").is_none()) {}

Storage::~Storage() {
  const nb::gil_scoped_acquire held;
  storage_.reset();
}

void Storage::read(uint64_t offset, std::span<std::byte> destination) const {
  if (offset > size() || destination.size() > size() - offset) {
    throw core::Error("a tensor reaches beyond its storage");
  }
  std::ranges::copy(bytes_.subspan(offset, destination.size()), destination.begin());
  release(bytes_.subspan(offset, destination.size()));
  if (!is_noting_) return;
  const size_t seen = hash(destination);
  const std::scoped_lock lock(mutex_);
  reads_.try_emplace({offset, destination.size()}, seen);
}

void Storage::release(std::span<const std::byte> bytes) const {
  if (!is_file_) return;
  // The system maps whole runs of pages around each one that is read. A mapping starts at a page.
  constexpr size_t run = 1 << 21;
  const size_t start = (bytes.data() - bytes_.data()) / run * run;
  const size_t end = bytes.data() - bytes_.data() + bytes.size();
  ::madvise(const_cast<std::byte*>(bytes_.data()) + start, end - start, MADV_DONTNEED);
}

bool Storage::reads_differ() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(reads_, [&](const auto& read) {
    return hash(bytes_.subspan(read.first.first, read.first.second)) != read.second;
  });
}

}  // namespace opweave::python
