# The kernels and their tests alone, which scripts/check-aarch64 cross-compiles. They need none of the
# libraries for files.
cmake_minimum_required(VERSION 3.25)
project(cornu_kernels_only LANGUAGES C CXX)
cmake_path(SET cornu_SOURCE_DIR NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CORNU_UNITY_BUILD OFF)
include(GNUInstallDirs)
include(${cornu_SOURCE_DIR}/cmake/Modules.cmake)
include(${cornu_SOURCE_DIR}/cmake/Tests.cmake)

add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)
add_subdirectory(${cornu_SOURCE_DIR}/base base)
add_subdirectory(${cornu_SOURCE_DIR}/backends/cpu/kernels kernels)
add_subdirectory(${cornu_SOURCE_DIR}/tests/base base_tests)
add_subdirectory(${cornu_SOURCE_DIR}/tests/backends/cpu/kernels kernel_tests)
