// Reading files, and asking what a path is. Failures throw std::system_error.
#pragma once

#include <boost/scope/unique_fd.hpp>
#include <filesystem>
#include <span>

namespace opweave::core {

using Descriptor = boost::scope::unique_fd;

/// Throws what `errno` says unless the call that set it succeeded.
void require_success(bool has_succeeded);

/// Does not wait for the writer of a pipe.
Descriptor open_to_read(const std::filesystem::path& path);
uint64_t size_of(const Descriptor& file);
/// Gives how many bytes there were, which are fewer only at the end of the file.
size_t read_at(const Descriptor& file, uint64_t position, std::span<std::byte> destination);

bool is_standard_output(const std::filesystem::path& path);
/// Whether it is a device, a pipe or standard output, which are written to and not replaced.
bool is_stream(const std::filesystem::path& path);
bool is_writable(const std::filesystem::path& path);

/// Keeps other runs from publishing in the folder while it lives, if the file system has locks.
Descriptor lock_folder(const std::filesystem::path& path);

}  // namespace opweave::core
