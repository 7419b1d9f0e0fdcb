find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
find_package(Threads REQUIRED)

cornu_add_module(kernels HOT PRIVATE_API
  HIDES $<BUILD_INTERFACE:Eigen3::Eigen> hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})

# AVX-512, AVX2, NEON and the portable fallback cover our users; each further target costs a
# compilation of every kernel.
target_compile_definitions(cornu_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

# Highway's NEON target asks for the crypto extension, which g++ then wants in implicit constructors
# too. No kernel uses it, so NEON is chosen at compile time and runs on cores that lack it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(cornu_kernels PRIVATE HWY_COMPILE_ONLY_STATIC)
  target_compile_options(cornu_kernels PRIVATE -march=armv8-a+crypto)
endif()

# No fused multiply-add unless written: random values must have the same bits on every target, and
# a fused program the same bits as its instructions run one by one.
file(GLOB elementwise_sources src/elementwise/*.cpp)
set_source_files_properties(${elementwise_sources} PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# The compiler vectorizes the types that have no kernels of their own.
set_property(SOURCE src/elementwise/plain_casts.cpp src/elementwise/plain_loops.cpp APPEND
  PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)

add_subdirectory(blas)
set_source_files_properties(src/modules.cpp PROPERTIES COMPILE_DEFINITIONS
  "CORNU_LIBDIR=\"${CMAKE_INSTALL_LIBDIR}\";CORNU_FULL_LIBDIR=\"${CMAKE_INSTALL_FULL_LIBDIR}\"")
