# OpenBLAS stands in for cuBLAS.
if(NOT TARGET cornu_blas)
  return()
endif()

cornu_add_tests(gpu cornu::cornu cornu::kernels ${CORNU_OPENBLAS_ARCHIVE} ${CMAKE_DL_LIBS} -pthread)
target_sources(gpu_tests PRIVATE ../ops/checks.cpp)
target_include_directories(gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/framework/src)
target_include_directories(gpu_tests SYSTEM PRIVATE ${CORNU_OPENBLAS_HEADERS})
set_source_files_properties(host_libraries.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_compile_definitions(gpu_tests PRIVATE "CORNU_HOST_COMPILER=\"${CMAKE_CXX_COMPILER}\""
  CORNU_HAS_CUDA=$<TARGET_EXISTS:cornu_cuda>)
if(TARGET cornu_cuda)
  add_dependencies(gpu_tests cornu_cuda)
endif()
