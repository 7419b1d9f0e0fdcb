find_package(nlohmann_json REQUIRED)

cornu_add_module(framework HOT
  HIDES cornu::kernels $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Only eager dispatch and replay are worth the compile time of -O2.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER cold_sources EXCLUDE REGEX "/src/(core|runtime)/")
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

# The GPU's kernels are compiled when they are first needed, so the library carries their text.
set(device_text "")
foreach(part platform numbers functions random folds indexing windows)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/src/gpu/device/${part}.cuh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND device_text "${text}")
endforeach()
configure_file(src/gpu/device_library.cpp.in device_library.cpp @ONLY)
target_sources(cornu_framework PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/device_library.cpp)
