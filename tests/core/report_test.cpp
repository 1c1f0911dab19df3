#include "core/diagnostics/report.hpp"

#include <doctest/doctest.h>

namespace opweave::core {
namespace {

TEST_CASE("a module's name may hold the separators of its stack") {
  for (const std::string path :
       {"plain", "a,b", "a;b", "a,b,c;d", "x.a;b,c", "a,b;c.0", ",", ";"}) {
    // Strict exports have numbers as keys.
    for (const std::string& key : {"L__self__" + path + "@1", std::string("1401")}) {
      const auto frames =
          parse_module_stack("L__self__,,net.Net;" + key + "," + path + ",nn.Block;7,last,nn.ReLU");
      REQUIRE_MESSAGE(frames.size() == 3, path);
      CHECK(frames[0].path.empty());
      CHECK(frames[1].key == key);
      CHECK(frames[1].path == path);
      CHECK(frames[1].class_name == "nn.Block");
      CHECK(frames[2].path == "last");
    }
  }
  CHECK(parse_module_stack("").empty());
}

}  // namespace
}  // namespace opweave::core
