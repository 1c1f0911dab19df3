find_package(Boost CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
list(REMOVE_ITEM sources ${command_sources})

add_library(opweave_core STATIC ${sources})
target_include_directories(opweave_core PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(opweave_core
  PUBLIC OPWEAVE_VERSION="${PROJECT_VERSION}" PRIVATE BOOST_DLL_USE_STD_FS)
# Linking onnx_proto beside ONNX::onnx would register its descriptors twice, and abort.
target_link_libraries(opweave_core
  PUBLIC opweave::sdk fmt::fmt
  PRIVATE Boost::headers libdeflate::libdeflate_shared libzip::zip ONNX::onnx simdjson::simdjson
          protobuf::libprotobuf Threads::Threads yaml-cpp::yaml-cpp ZLIB::ZLIB ${CMAKE_DL_LIBS})
# Every byte of every weight may pass through these loops, which must be vectorised.
set_source_files_properties(tensor/elements.cpp tensor/strided_copy.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

if(command_sources)
  add_executable(opweave ${command_sources})
  target_link_libraries(opweave PRIVATE opweave_core CLI11::CLI11)
  install(TARGETS opweave RUNTIME DESTINATION bin)
endif()
