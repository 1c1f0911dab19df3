cmake_minimum_required(VERSION 3.20)
project(dsp LANGUAGES CXX)

find_package(opweave CONFIG REQUIRED)
opweave_add_plugin(dsp)

# Only ONNX Runtime's headers are needed: it hands its functions to the library that it loads.
find_path(runtime_headers onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
add_library(dsp_runtime MODULE runtime_op.cpp)
target_compile_features(dsp_runtime PRIVATE cxx_std_17)
target_include_directories(dsp_runtime SYSTEM PRIVATE ${runtime_headers})
install(TARGETS dsp_runtime LIBRARY DESTINATION lib)
