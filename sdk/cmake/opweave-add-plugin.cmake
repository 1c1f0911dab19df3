# opweave_add_plugin(NAME [SOURCES file...] [LIBRARY name] [FILES file...] [ROOT folder])
#
# Builds a plugin and installs it to share/opweave/plugins/NAME.
#
#   SOURCES  C or C++ files of its library. Without any, the plugin is YAML alone.
#   LIBRARY  The manifest's `library`, which also names the CMake target. Default: NAME_ops.
#   FILES    Files and folders to install beside plugin.yaml, such as those that it includes.
#   ROOT     The folder that holds plugin.yaml. Default: the current source folder.
function(opweave_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LIBRARY;ROOT" "SOURCES;FILES")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "opweave_add_plugin: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT arg_LIBRARY)
    set(arg_LIBRARY ${name}_ops)
  endif()
  if(NOT arg_ROOT)
    set(arg_ROOT ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  set(destination share/opweave/plugins/${name})

  install(FILES ${arg_ROOT}/plugin.yaml DESTINATION ${destination})
  foreach(path IN LISTS arg_FILES)
    get_filename_component(path ${path} ABSOLUTE)
    if(IS_DIRECTORY ${path})
      install(DIRECTORY ${path} DESTINATION ${destination})
    else()
      install(FILES ${path} DESTINATION ${destination})
    endif()
  endforeach()

  if(arg_SOURCES)
    add_library(${arg_LIBRARY} MODULE ${arg_SOURCES})
    target_link_libraries(${arg_LIBRARY} PRIVATE opweave::sdk)
    # Hidden symbols keep each library's copy of the header-only SDK to itself.
    set_target_properties(${arg_LIBRARY} PROPERTIES
      C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    install(TARGETS ${arg_LIBRARY} LIBRARY DESTINATION ${destination})
  endif()
endfunction()
