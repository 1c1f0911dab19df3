// What a file may ask of the reader. docs/limits.md states these to users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opweave::core::limits {

inline constexpr uint64_t json_bytes = uint64_t{512} << 20;
inline constexpr size_t json_depth = 256;
inline constexpr uint64_t pickle_bytes = uint64_t{32} << 20;
inline constexpr size_t pickle_objects = 2'000'000;
inline constexpr size_t rank = 64;
inline constexpr int size_expression_depth = 200;

/// All entries together may unpack to `expansion_bytes`, plus `expansion_ratio` times the archive.
inline constexpr uint64_t expansion_bytes = uint64_t{256} << 20;
inline constexpr uint64_t expansion_ratio = 100;

/// By how much all weights together may outgrow their storages, as those made by `expand` do.
inline constexpr uint64_t repeated_bytes = uint64_t{4} << 30;

}  // namespace opweave::core::limits
