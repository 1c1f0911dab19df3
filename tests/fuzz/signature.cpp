#include "core/registry/signature.hpp"
#include "tests/fuzz/fuzzer.hpp"

void opweave::core::parse(const std::string& input) { parse_signature(input); }
