// Parses a pickle into inert objects. Nothing is ever imported or called.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace opweave::core {

/// Objects refer to each other by index, so cycles and deep nesting do no harm.
struct Pickle {
  using Index = uint32_t;

  enum class Kind : uint8_t {
    /// None, a float, or an int past 64 bits.
    other,
    /// Also a bool.
    integer,
    text,
    /// A tuple or a list.
    sequence,
    dict,
    /// Its items are the texts of a module and a name.
    global,
    /// Its items are what would be called, and its arguments.
    call,
    /// Its item tells the loader what to fetch.
    persistent
  };

  struct Object {
    Kind kind = Kind::other;
    int64_t integer = 0;
    /// Points into the pickle's bytes.
    std::string_view text = {};
    std::vector<Index> items = {};
    /// Keys and values in turn, that were set on a dict or on the result of a call.
    std::vector<Index> entries = {};
  };

  std::vector<Object> objects;
  Index root = 0;
};

/// Reads the opcodes that protocols 2 to 5 use for plain data. Throws Error for anything else.
Pickle parse_pickle(std::string_view bytes);

}  // namespace opweave::core
