find_package(Eigen3 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
find_package(Threads REQUIRED)

cornu_add_module(kernels HOT PRIVATE_API
  HIDES $<BUILD_INTERFACE:Eigen3::Eigen> hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})

# AVX-512, AVX2, NEON and the portable fallback cover our users; each further target costs a
# compilation of every kernel.
target_compile_definitions(cornu_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
