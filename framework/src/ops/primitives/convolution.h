#pragma once

#include <memory>

#include "cornu/framework/internal/kernel.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/kernels/convolution.h"
#include "cornu/kernels/matmul.h"

namespace cornu::detail {

/// The product of two operands of one dtype and at least two axes. Its attribute: `MatmulOptions`.
extern const Op kMatmul;

/// The three passes of a convolution, indexed by `kernels::ConvolutionPass`.
extern const Op kConvolutions[3];

/// The op of one pass.
inline const Op& convolution_op(kernels::ConvolutionPass pass) {
  return kConvolutions[static_cast<int>(pass)];
}

/// The pass of one of `kConvolutions`.
inline kernels::ConvolutionPass convolution_pass(const Op& op) {
  return static_cast<kernels::ConvolutionPass>(&op - kConvolutions);
}

/// The sizes of a use of `kMatmul`.
kernels::MatmulShape matmul_shape(const Shape& a, const Shape& b, const MatmulOptions& options);

/// The sizes of a use of one of `kConvolutions`.
kernels::ConvolutionShape convolution_shape(kernels::ConvolutionPass pass, const Shape& a,
                                            const Shape& b, const Attrs& attrs);

/// The arithmetic of a product, for profiles.
double flops_of(const kernels::MatmulShape& shape);
double flops_of(const kernels::ConvolutionShape& shape);

/// The kernel that runs `product` on inputs 0 and 1, without an epilogue.
Kernel bind_product(std::shared_ptr<const kernels::Product> product, double flops);

}  // namespace cornu::detail
