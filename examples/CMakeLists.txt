# Each source file is one program.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  cornu_set_warnings(${name})
  # All hot code is in the library, so an example loses nothing by compiling fast.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE cornu::cornu)
endforeach()
