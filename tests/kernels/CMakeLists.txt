cornu_add_tests(kernels cornu::kernels)
target_include_directories(kernels_tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels/src)
