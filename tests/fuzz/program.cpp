#include "core/read/program_reader.hpp"
#include "tests/fuzz/fuzzer.hpp"

void opweave::core::parse(const std::string& input) {
  read_program(JsonDocument(quote_non_finite(input)).root());
}
