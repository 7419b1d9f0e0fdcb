cornu_add_tests(framework cornu::layers)
target_sources(framework_tests PRIVATE ../layers/expect.cpp)
target_include_directories(framework_tests PRIVATE ${PROJECT_SOURCE_DIR}/framework/src)
