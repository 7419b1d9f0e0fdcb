find_package(nlohmann_json REQUIRED)

cornu_add_module(framework HOT
  HIDES cornu::kernels $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Only eager dispatch and replay are worth the compile time of -O2.
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER cold_sources EXCLUDE REGEX "/src/(core|runtime)/")
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
