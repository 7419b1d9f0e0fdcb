find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(cornu_python NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${sources})
cornu_set_options(cornu_python OFF)
target_compile_definitions(cornu_python PRIVATE CORNU_VERSION="${PROJECT_VERSION}")
target_link_libraries(cornu_python PRIVATE cornu::cornu)
# Other extensions in the process, such as TensorFlow, bring their own copies of our libraries.
target_link_options(cornu_python PRIVATE LINKER:--exclude-libs,ALL)

# What a wheel holds beside the Python sources. The module finds its plug-in in its own folder.
add_custom_target(python_package)
foreach(target cornu_python cornu cornu_blas)
  if(TARGET ${target})
    add_dependencies(python_package ${target})
    install(TARGETS ${target} DESTINATION cornu COMPONENT python EXCLUDE_FROM_ALL)
  endif()
endforeach()

# With PYTHONPATH=build/python, the packages run from their sources, without an installation.
set(staged ${PROJECT_BINARY_DIR}/python)
set_target_properties(cornu_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${staged}/cornu)
file(MAKE_DIRECTORY ${staged}/cornu)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cornu/*.py* keras_cornu)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${entry} ${staged}/${entry} SYMBOLIC)
endforeach()
foreach(target cornu cornu_blas)
  if(TARGET ${target})
    add_custom_command(TARGET python_package POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
      $<TARGET_FILE:${target}> ${staged}/cornu/$<TARGET_FILE_NAME:${target}>)
  endif()
endforeach()
