find_package(Threads REQUIRED)

cornu_add_module(base HOT PRIVATE_API HIDES Threads::Threads ${CMAKE_DL_LIBS})

# As a part of another project, cornu is used from where it was built.
set(plugin_folder ${CMAKE_INSTALL_FULL_LIBDIR})
if(NOT cornu_IS_TOP_LEVEL)
  set(plugin_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
endif()
set_source_files_properties(src/plugins.cpp PROPERTIES COMPILE_DEFINITIONS
  "CORNU_LIBDIR=\"${CMAKE_INSTALL_LIBDIR}\";CORNU_FULL_LIBDIR=\"${plugin_folder}\"")
