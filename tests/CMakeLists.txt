find_package(GTest REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Tests.cmake)

# The folders mirror the project's, and each of these is one suite.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt backends/*/CMakeLists.txt
     backends/cpu/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
