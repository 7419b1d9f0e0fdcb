# OpenBLAS stands in for cuBLAS.
if(NOT TARGET cornu_blas)
  return()
endif()

cornu_add_tests(gpu cornu::cornu op_checks ${CORNU_OPENBLAS_ARCHIVE} ${CMAKE_DL_LIBS} -pthread)
target_include_directories(gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/backends)
target_include_directories(gpu_tests SYSTEM PRIVATE ${CORNU_OPENBLAS_HEADERS})
set_source_files_properties(host_libraries.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_compile_definitions(gpu_tests PRIVATE "CORNU_HOST_COMPILER=\"${CMAKE_CXX_COMPILER}\""
  CORNU_HAS_CUDA=$<TARGET_EXISTS:cornu_cuda>)
if(TARGET cornu_cuda)
  add_dependencies(gpu_tests cornu_cuda)
endif()

if(NOT TARGET cornu_mpi OR NOT MPIEXEC_EXECUTABLE)
  set_source_files_properties(ranks_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
  return()
endif()
target_include_directories(gpu_tests PRIVATE ${PROJECT_SOURCE_DIR}/distribute/src)
add_dependencies(gpu_tests cornu_mpi)
add_test(NAME gpu_on_3
         COMMAND ${PROJECT_SOURCE_DIR}/tests/distribute/launch ${MPIEXEC_EXECUTABLE} 3
                 $<TARGET_FILE:gpu_tests> --gtest_filter=*Ranks* --gtest_also_run_disabled_tests)
set_tests_properties(gpu_on_3 PROPERTIES ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
