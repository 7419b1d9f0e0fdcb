// A private copy of OpenBLAS that starts no threads and shares nothing with the host's.

#include <cblas.h>

#include <string_view>
#include <type_traits>

#include "gemm/blas.h"

namespace {

// OpenBLAS goes by model numbers, and gives processors newer than itself its slowest kernels.
const char* core_type() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) return "SkylakeX";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "Haswell";
#endif
  return nullptr;
}

}  // namespace

// The linker sends this copy's calls to getenv here, so it never sees the host's environment.
extern "C" const char* __wrap_getenv(const char* name) {
  if (std::string_view(name) == "OPENBLAS_NUM_THREADS") return "1";
  if (std::string_view(name) == "OPENBLAS_CORETYPE") return core_type();
  return nullptr;
}

extern "C" [[gnu::visibility("default")]] void cornu_dgemm(bool transpose_a, bool transpose_b,
                                                           int m, int n, int k, const double* a,
                                                           int a_stride, const double* b,
                                                           int b_stride, double* c, int c_stride) {
  cblas_dgemm(CblasRowMajor, transpose_a ? CblasTrans : CblasNoTrans,
              transpose_b ? CblasTrans : CblasNoTrans, m, n, k, 1, a, a_stride, b, b_stride, 0, c,
              c_stride);
}

static_assert(std::is_same_v<decltype(cornu_dgemm), cornu::kernels::Dgemm>);
