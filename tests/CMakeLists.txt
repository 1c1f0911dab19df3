find_package(doctest CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
add_executable(core_tests ${sources})
target_link_libraries(core_tests PRIVATE opweave_core doctest::doctest simdjson::simdjson)
target_compile_options(core_tests PRIVATE -O0)
target_compile_definitions(core_tests PRIVATE
  OPWEAVE_TEST_PREFIX="${PROJECT_BINARY_DIR}/prefix")
add_subdirectory(fuzz)
