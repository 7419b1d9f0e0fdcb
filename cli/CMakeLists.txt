file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(cornu ${sources})
cornu_set_options(cornu OFF)
target_include_directories(cornu PRIVATE .)
target_compile_definitions(cornu PRIVATE CORNU_VERSION="${PROJECT_VERSION}")
target_link_libraries(cornu PRIVATE cornu::cornu cornu::libpng CLI11::CLI11 ZLIB::ZLIB)
cornu_link_hdf5_statically(cornu)
install(TARGETS cornu)

# Parsing takes microseconds, but optimizing CLI11 takes many seconds.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)
