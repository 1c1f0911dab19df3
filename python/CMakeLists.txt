find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_DOMAIN opweave NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP
  ${sources})
target_link_libraries(_core PRIVATE opweave_core)

# In a wheel everything else is installed as data, so that it lands in the environment's own
# bin, include and share.
if(SKBUILD)
  set(packages ${SKBUILD_PLATLIB_DIR})
else()
  set(packages python)
endif()
install(TARGETS _core LIBRARY DESTINATION ${packages}/opweave)
install(DIRECTORY opweave DESTINATION ${packages} PATTERN __pycache__ EXCLUDE)
