# Scripts build the outside project and the fuzz targets. Compiling their sources here too keeps them
# from going stale, and lets the linters see them.
file(GLOB fuzz_targets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fuzz/*.cpp)
add_library(built_by_scripts OBJECT project/main.cpp ${fuzz_targets})
cornu_set_warnings(built_by_scripts)
target_compile_options(built_by_scripts PRIVATE -O0)
target_link_libraries(built_by_scripts PRIVATE cornu::cornu cornu::io)
