#include "core/registry/formula.hpp"
#include "tests/fuzz/fuzzer.hpp"

void opweave::core::parse(const std::string& input) { parse_formula(input); }
