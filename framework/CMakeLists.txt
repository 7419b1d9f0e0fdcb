find_package(nlohmann_json REQUIRED)

# Only eager dispatch and replay are worth the compile time of -O2.
cornu_add_framework_part(framework_hot HOT src/core/*.cpp src/runtime/*.cpp)

# The CPU's kernels are for its back end to link. No source here can include them.
cornu_add_module(framework EXCEPT "/src/(core|runtime)/[^/]*$"
  HIDES cornu::base $<LINK_ONLY:cornu::kernels> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
foreach(part framework_hot cpu_backend gpu_backend)
  target_sources(cornu_framework PRIVATE $<TARGET_OBJECTS:cornu_${part}>)
endforeach()
