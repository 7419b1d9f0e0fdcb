# Only the pthread variant gives right answers to several callers and survives a fork.
find_library(CORNU_OPENBLAS_ARCHIVE openblas-pthread/libopenblas.a)
find_path(CORNU_OPENBLAS_HEADERS cblas.h PATH_SUFFIXES openblas-pthread)
if(NOT CORNU_OPENBLAS_ARCHIVE OR NOT CORNU_OPENBLAS_HEADERS)
  message(STATUS "No static OpenBLAS (libopenblas-pthread-dev): Eigen will multiply float64")
  return()
endif()

cornu_add_plugin(blas module.cpp)
target_include_directories(cornu_blas SYSTEM PRIVATE ${CORNU_OPENBLAS_HEADERS})
target_include_directories(cornu_blas PRIVATE ../kernels/src)
target_link_libraries(cornu_blas PRIVATE ${CORNU_OPENBLAS_ARCHIVE} Threads::Threads)
target_link_options(cornu_blas PRIVATE LINKER:--exclude-libs,ALL LINKER:--wrap=getenv)
