cornu_add_tests(framework cornu::layers test_support)
target_include_directories(framework_tests PRIVATE ${PROJECT_SOURCE_DIR}/framework/src)
