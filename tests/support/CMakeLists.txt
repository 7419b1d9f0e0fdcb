# What the suites above the framework share. The other headers here need no library.
add_library(test_support STATIC expect.cpp)
cornu_set_warnings(test_support)
target_compile_options(test_support PRIVATE -O0)
target_include_directories(test_support PUBLIC ${cornu_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC cornu::framework GTest::gmock)
