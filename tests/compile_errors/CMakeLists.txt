# Each source here is a usual slip. Its first line says what the one error must contain.
file(GLOB slips CONFIGURE_DEPENDS *.cpp)
foreach(slip IN LISTS slips)
  cmake_path(GET slip STEM name)
  add_test(NAME compile_error_${name}
    COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DSOURCE=${slip}
            "-DINCLUDES=$<TARGET_PROPERTY:cornu_models,INTERFACE_INCLUDE_DIRECTORIES>"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
endforeach()
