#include "core/registry/manifest.hpp"
#include "tests/fuzz/fuzzer.hpp"

void opweave::core::parse(const std::string& input) {
  Manifest manifest;
  std::vector<ManifestProblem> problems;
  parse_manifest(input, manifest_file, manifest, problems);
}
