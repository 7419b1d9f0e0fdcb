# Finds every dependency before anything uses one, so that a single error names all that is missing.

# Conda's compiler goes with conda's libraries. CMake would pair those with the system's headers.
if(DEFINED ENV{CONDA_PREFIX})
  set(conda_prefix $ENV{CONDA_PREFIX})
  cmake_path(IS_PREFIX conda_prefix ${CMAKE_CXX_COMPILER} has_conda_compiler)
  if(has_conda_compiler)
    list(APPEND CMAKE_PREFIX_PATH ${conda_prefix})
    list(APPEND CMAKE_IGNORE_PREFIX_PATH /usr)
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/LinkedLibraries.cmake)

# Sets CORNU_<name>_INCLUDE_DIR for a header-only library.
macro(cornu_find_headers name header debian_package)
  find_path(CORNU_${name}_INCLUDE_DIR ${header})
  if(NOT CORNU_${name}_INCLUDE_DIR)
    list(APPEND cornu_missing_packages ${debian_package})
  endif()
endmacro()

cornu_find_package(Eigen3 libeigen3-dev NO_MODULE)
cornu_find_package(nlohmann_json nlohmann-json3-dev)
cornu_find_headers(FAST_FLOAT fast_float/fast_float.h libfast-float-dev)
cornu_find_headers(DATE date/date.h libhowardhinnant-date-dev)
cornu_find_headers(PROTOZERO protozero/pbf_builder.hpp libprotozero-dev)
find_path(CORNU_FARMHASH_INCLUDE_DIR farmhash.h)
find_path(CORNU_SIPHASH_INCLUDE_DIR highwayhash/sip_hash.h)
if(CORNU_BUILD_PROGRAMS OR CORNU_BUILD_PYTHON)
  cornu_find_package(CLI11 libcli11-dev)
endif()
if(CORNU_BUILD_TESTS)
  cornu_find_package(rapidcheck librapidcheck-dev)
  cornu_find_package(GTest libgmock-dev NO_MODULE)
  if(GTest_FOUND AND NOT TARGET GTest::gmock)
    list(APPEND cornu_missing_packages libgmock-dev)
  endif()
endif()

if(cornu_missing_packages)
  list(JOIN cornu_missing_packages " " packages)
  message(FATAL_ERROR "cornu needs libraries that were not found. On Debian or Ubuntu, run\n"
                      "  sudo apt-get install ${packages}\n"
                      "Elsewhere, install their equivalents or add them to CMAKE_PREFIX_PATH.")
endif()
