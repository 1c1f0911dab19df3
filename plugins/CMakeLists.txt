# Every folder with a plugin.yaml is a plugin, built as a third party would build it. Its rows are
# in the YAML files beside the manifest, or for the two largest in opsets/.
set(rows_of_aten ${PROJECT_SOURCE_DIR}/opsets/aten)
file(GLOB rows_of_onnx_compat CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/opsets/onnx)

file(GLOB manifests CONFIGURE_DEPENDS */plugin.yaml targets/*/plugin.yaml)
foreach(manifest IN LISTS manifests)
  cmake_path(GET manifest PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  file(GLOB rows CONFIGURE_DEPENDS ${folder}/*.yaml)
  list(REMOVE_ITEM rows ${manifest})
  opweave_add_plugin(${name} ROOT ${folder} SOURCES ${sources} FILES ${rows} ${rows_of_${name}})
  if(sources)
    target_include_directories(${name}_ops PRIVATE ${folder})
    # Translations spend their time in the host, so optimising them further only slows the build.
    target_compile_options(${name}_ops PRIVATE -O0)
    # But kernels run over every weight.
    list(FILTER sources INCLUDE REGEX "_kernels.cpp$")
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
  endif()
endforeach()
