cmake_minimum_required(VERSION 3.25)
project(opweave VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_MESSAGE NEVER)

option(OPWEAVE_BUILD_TESTS "Build the C++ tests" ON)
option(OPWEAVE_BUILD_PYTHON "Build the Python package" ON)

# Contraction into fused multiply-adds would make folded constants depend on the compiler.
add_compile_options(-Wall -Wextra -ffp-contract=off)

add_subdirectory(sdk)
add_subdirectory(plugins)
add_subdirectory(core)
add_subdirectory(runtime)
if(OPWEAVE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(OPWEAVE_BUILD_TESTS)
  add_subdirectory(tests)
endif()

install(DIRECTORY schemas DESTINATION share/opweave)
install(FILES opsets/defaults.yaml DESTINATION share/opweave)
