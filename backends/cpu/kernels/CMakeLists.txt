find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)

cornu_add_module(kernels HOT PRIVATE_API USES cornu::base
  HIDES $<BUILD_INTERFACE:Eigen3::Eigen> hwy::hwy)
# Highway includes each source again for each instruction set.
set_target_properties(cornu_kernels PROPERTIES UNITY_BUILD OFF)

# AVX-512, AVX2, NEON and the portable fallback cover our users; each further target costs a
# compilation of every kernel.
option(CORNU_WITH_AVX512 "Compile the kernels for AVX-512 too" ON)
set(targets "HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR$<$<BOOL:${CORNU_WITH_AVX512}>:|HWY_AVX3>")
target_compile_definitions(cornu_kernels PRIVATE "HWY_DISABLED_TARGETS=(~(${targets}))")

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
set_property(SOURCE src/elementwise/scalar_casts.cpp src/elementwise/scalar_loops.cpp APPEND
  PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> -fno-math-errno -fno-trapping-math)
