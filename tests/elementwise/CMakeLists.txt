cornu_add_tests(elementwise cornu::framework cornu::kernels)
target_include_directories(elementwise_tests PRIVATE ${PROJECT_SOURCE_DIR}/framework/src)
