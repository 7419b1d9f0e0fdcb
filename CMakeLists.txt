cmake_minimum_required(VERSION 3.25)
project(cornu VERSION 0.1.0 DESCRIPTION "Keras for C++ programs" LANGUAGES C CXX)

option(CORNU_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CORNU_BUILD_PROGRAMS "Build the cornu program, examples and benchmarks"
       ${PROJECT_IS_TOP_LEVEL})
option(CORNU_BUILD_FUZZERS "Build the fuzz targets, which need Clang and its libFuzzer" OFF)
option(CORNU_UNITY_BUILD "Compile the sources of each folder as one, in half the time" ON)
option(CORNU_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(GNUInstallDirs)
if(BUILD_SHARED_LIBS AND NOT CMAKE_INSTALL_RPATH)
  set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
endif()
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

# Each folder comes after those that it links.
foreach(module base backends framework io layers optimizers metrics data saving distribute models
               features)
  add_subdirectory(${module})
endforeach()
include(cmake/Install.cmake)

if(CORNU_BUILD_PROGRAMS)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
if(CORNU_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(docs)
endif()
