cmake_minimum_required(VERSION 3.20)
project(npu LANGUAGES CXX)

find_package(opweave CONFIG REQUIRED)
opweave_add_plugin(npu SOURCES conv_relu.cpp)

find_path(runtime_headers onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
add_library(npu_runtime MODULE runtime_kernels.cpp)
target_compile_features(npu_runtime PRIVATE cxx_std_17)
target_compile_options(npu_runtime PRIVATE -O2)
target_include_directories(npu_runtime SYSTEM PRIVATE ${runtime_headers})
install(TARGETS npu_runtime LIBRARY DESTINATION lib)
