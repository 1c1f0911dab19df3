find_package(Boost CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(mimalloc CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
list(REMOVE_ITEM sources ${command_sources})

# ONNX's header is its only list of which op changed in which opset; see onnx/schema.cpp.
find_file(ONNX_OPERATOR_SETS onnx/defs/operator_sets.h REQUIRED)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ONNX_OPERATOR_SETS})
file(STRINGS ${ONNX_OPERATOR_SETS} definitions REGEX "^class ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME")
string(REGEX MATCHALL "\\([^)]*\\)" definitions "${definitions}")
list(TRANSFORM definitions PREPEND OPWEAVE_DEFINITION)
list(JOIN definitions "\n" definitions)
file(CONFIGURE OUTPUT generated/onnx_definitions.inc CONTENT "${definitions}\n")
set_source_files_properties(onnx/schema.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_library(opweave_core STATIC ${sources})
target_include_directories(opweave_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(opweave_core
  PUBLIC OPWEAVE_VERSION="${PROJECT_VERSION}" PRIVATE BOOST_DLL_USE_STD_FS)
# Linking onnx_proto beside ONNX::onnx would register its descriptors twice, and abort.
target_link_libraries(opweave_core
  PUBLIC opweave::sdk fmt::fmt
  PRIVATE Boost::headers libdeflate::libdeflate_shared libzip::zip ONNX::onnx simdjson::simdjson
          protobuf::libprotobuf Threads::Threads yaml-cpp::yaml-cpp ZLIB::ZLIB ${CMAKE_DL_LIBS})
# Named directly, abseil's 80 libraries would be searched for each symbol before the C++ runtime is.
target_link_options(opweave_core INTERFACE LINKER:--as-needed)
# Every byte of every weight may pass through these loops, which must be vectorised.
set_source_files_properties(tensor/elements.cpp tensor/strided_copy.cpp tensor/transform.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

add_executable(opweave ${command_sources})
target_link_libraries(opweave PRIVATE opweave_core Boost::headers CLI11::CLI11 mimalloc)
install(TARGETS opweave RUNTIME DESTINATION bin)
