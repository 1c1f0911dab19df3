#include "core/read/program_reader.hpp"
#include "tests/fuzz/fuzzer.hpp"

void opweave::core::parse(const std::string& input) {
  read_program(JsonDocument(respell_python_numbers(input)).root());
}
