#pragma once

namespace cornu::kernels {

/// Row-major c = a times b on the calling thread: what the OpenBLAS module exports as cornu_dgemm.
using Dgemm = void(bool transpose_a, bool transpose_b, int m, int n, int k, const double* a,
                   int a_stride, const double* b, int b_stride, double* c, int c_stride);

/// Loads the module at the first call. Null if it is not to be found.
Dgemm* blas_dgemm();

}  // namespace cornu::kernels
