# A script builds the outside project. Compiling its source here too keeps it from going stale, and
# lets the linters see it.
add_library(outside_project OBJECT project/main.cpp)
cornu_set_warnings(outside_project)
target_compile_options(outside_project PRIVATE -O0)
target_link_libraries(outside_project PRIVATE cornu::cornu)
