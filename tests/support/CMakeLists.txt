# What the suites above the framework share. The other headers here need no library.
add_library(test_support STATIC expect.cpp)
cornu_set_warnings(test_support)
target_compile_options(test_support PRIVATE -O0)
target_include_directories(test_support PUBLIC ${cornu_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC cornu::framework GTest::gmock)

# The checks of ops, for the suites that see the framework's private headers and the CPU's kernels.
add_library(op_checks STATIC op_checks.cpp)
cornu_set_warnings(op_checks)
target_compile_options(op_checks PRIVATE -O0)
target_include_directories(op_checks PUBLIC ${cornu_SOURCE_DIR}/tests ${cornu_SOURCE_DIR}/framework/src)
target_link_libraries(op_checks PUBLIC cornu::framework cornu::kernels GTest::gmock)
