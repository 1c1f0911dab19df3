add_library(opweave_sdk INTERFACE)
add_library(opweave::sdk ALIAS opweave_sdk)
set_target_properties(opweave_sdk PROPERTIES EXPORT_NAME sdk)
target_compile_features(opweave_sdk INTERFACE cxx_std_20)
target_include_directories(opweave_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

include(cmake/opweave-add-plugin.cmake)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(opweave-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ DESTINATION include)
install(TARGETS opweave_sdk EXPORT opweave-targets)
install(EXPORT opweave-targets NAMESPACE opweave:: DESTINATION share/cmake/opweave)
install(FILES cmake/opweave-config.cmake cmake/opweave-add-plugin.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/opweave-config-version.cmake DESTINATION share/cmake/opweave)
install(DIRECTORY template DESTINATION share/opweave PATTERN __pycache__ EXCLUDE)
