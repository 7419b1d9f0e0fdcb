# Read by find_package(cornu). Gives the target cornu::cornu.

include(${CMAKE_CURRENT_LIST_DIR}/LinkedLibraries.cmake)
if(cornu_missing_packages)
  list(JOIN cornu_missing_packages " " cornu_missing_packages)
  set(cornu_FOUND FALSE)
  set(cornu_NOT_FOUND_MESSAGE "cornu needs what Debian packages as: ${cornu_missing_packages}")
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/cornu-targets.cmake)
