#include "gemm/blas.h"

#include "cornu/base/plugins.h"

namespace cornu::kernels {

Dgemm* blas_dgemm() {
  static auto* const dgemm =
      reinterpret_cast<Dgemm*>(base::find_in_plugin("libcornu_blas.so", "cornu_dgemm").address);
  return dgemm;
}

}  // namespace cornu::kernels
