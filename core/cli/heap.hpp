// The command's use of memory.
#pragma once

namespace opweave::cli {

/// Has the heap grow in a few large steps. A conversion is so short that it would otherwise spend a
/// seventh of its time on getting pages one by one. Call it before any thread starts.
void reserve_heap();

}  // namespace opweave::cli
