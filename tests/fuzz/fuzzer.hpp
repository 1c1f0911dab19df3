// The entry point that libFuzzer calls. Each fuzzer is one source file that defines `parse`.
#pragma once

#include <cstdint>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
void parse(const std::string& input);
}

/// Any input must be read or refused with an Error. Anything else thrown is a finding.
// NOLINTNEXTLINE(misc-definitions-in-headers,readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    opweave::core::parse({data, data + size});
  } catch (const opweave::core::Error&) {
    return 0;
  }
  return 0;
}
