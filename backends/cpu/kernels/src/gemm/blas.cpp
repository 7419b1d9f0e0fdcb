#include "product/blas.h"

#include "cornu/kernels/modules.h"

namespace cornu::kernels {

Dgemm* blas_dgemm() {
  static auto* const dgemm =
      reinterpret_cast<Dgemm*>(find_in_module("libcornu_blas.so", "cornu_dgemm").address);
  return dgemm;
}

}  // namespace cornu::kernels
