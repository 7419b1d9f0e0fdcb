# scripts/check-keras runs the comparison, which needs Python. The driver is its C++ half.
file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_executable(keras_driver ${driver_sources})
cornu_set_warnings(keras_driver)
target_compile_options(keras_driver PRIVATE -O0)
target_link_libraries(keras_driver PRIVATE cornu::cornu)
set_target_properties(keras_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(coverage)
