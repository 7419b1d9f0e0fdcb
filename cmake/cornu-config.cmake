# Read by find_package(cornu). Gives the target cornu::cornu.

include(${CMAKE_CURRENT_LIST_DIR}/LinkedLibraries.cmake)
if(cornu_missing_packages)
  list(JOIN cornu_missing_packages " " cornu_missing_packages)
  set(cornu_FOUND FALSE)
  set(cornu_NOT_FOUND_MESSAGE "cornu needs what Debian packages as: ${cornu_missing_packages}")
  return()
endif()

if(TARGET cornu::cornu)
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/cornu-targets.cmake)

# The modules that are loaded on demand lie two folders up. A program finds them by its run path,
# unless the dynamic loader looks there anyway.
get_filename_component(cornu_library_folder "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
if(NOT cornu_library_folder MATCHES "^(/usr)?/lib(/${CMAKE_LIBRARY_ARCHITECTURE})?$")
  target_link_options(cornu::cornu INTERFACE "LINKER:-rpath,${cornu_library_folder}")
endif()
