// Moves the parts of a file to where they belong, on two threads and in bounded memory.
#pragma once

#include "core/write/encode.hpp"

namespace opweave::core {

/// Stores bytes at a position. Is called by two threads in turn, in no particular order.
using Sink = std::function<void(uint64_t position, std::span<const std::byte> bytes)>;

/// Passes all of `plan` to `sink`, then verifies every blob that it read. `progress` gets the count
/// of bytes done, on the calling thread, and may throw.
void stream_file(const FilePlan& plan, const Sink& sink,
                 const std::function<void(uint64_t)>& progress);

}  // namespace opweave::core
