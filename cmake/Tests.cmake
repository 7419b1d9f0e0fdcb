# Makes one test program, and one ctest entry, from the sources under the current folder.
function(cornu_add_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  cornu_set_warnings(${name}_tests)
  # All hot code is in the library, so the tests lose nothing by compiling fast.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_include_directories(${name}_tests PRIVATE ${cornu_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  set_target_properties(${name}_tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_tests WORKING_DIRECTORY ${cornu_SOURCE_DIR}/tests)
endfunction()
