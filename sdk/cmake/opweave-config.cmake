include("${CMAKE_CURRENT_LIST_DIR}/opweave-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/opweave-add-plugin.cmake")
