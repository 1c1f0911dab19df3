# The custom-op library for ONNX Runtime that runs fallback nodes. Nothing else links libtorch.
find_path(ORT_HEADERS onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
find_path(TORCH_HEADERS torch/csrc/stable/c/shim.h)
find_library(TORCH_LIBRARY torch_cpu)
if(NOT ORT_HEADERS OR NOT TORCH_HEADERS OR NOT TORCH_LIBRARY)
  message(WARNING "Without libtorch and ONNX Runtime's headers, fallback nodes will not run")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opweave_runtime MODULE ${sources})
target_include_directories(opweave_runtime PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(opweave_runtime SYSTEM PRIVATE ${ORT_HEADERS} ${TORCH_HEADERS})
# ONNX Runtime hands its functions to the library that it loads.
target_compile_definitions(opweave_runtime PRIVATE ORT_API_MANUAL_INIT)
target_link_libraries(opweave_runtime PRIVATE ${TORCH_LIBRARY})
install(TARGETS opweave_runtime LIBRARY DESTINATION lib)
