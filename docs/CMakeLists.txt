# Compiles every C++ block of the manual, so that none can go stale. See cmake/ExtractSnippets.cmake.
file(GLOB pages CONFIGURE_DEPENDS *.md internals/*.md ${PROJECT_SOURCE_DIR}/*.md)
set(script ${PROJECT_SOURCE_DIR}/cmake/ExtractSnippets.cmake)
add_custom_command(OUTPUT snippets.cpp
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=snippets.cpp -P ${script}
  DEPENDS ${pages} ${script}
  VERBATIM)

add_library(doc_snippets OBJECT ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
cornu_set_warnings(doc_snippets)
target_compile_options(doc_snippets PRIVATE -O0 -Wno-unused)
target_link_libraries(doc_snippets PRIVATE cornu::cornu Eigen3::Eigen)
