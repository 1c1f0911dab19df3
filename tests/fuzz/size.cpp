#include "core/read/size_parser.hpp"
#include "tests/fuzz/fuzzer.hpp"

void opweave::core::parse(const std::string& input) {
  Sizes sizes;
  const Size size =
      SizeParser(sizes, {{"s0", {Sizes::Origin::input, non_negative, 3}}}).parse(input);
  sizes.format(size);
  sizes.range(size);
}
