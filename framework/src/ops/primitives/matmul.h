#pragma once

#include "cornu/base/matmul.h"
#include "cornu/framework/internal/op.h"
#include "cornu/framework/ops/linalg.h"

namespace cornu::detail {

/// The matrix product of two operands of one dtype and at least two axes, whose leading axes
/// broadcast. Its attribute is `MatmulOptions`.
extern const Op kMatmul;

/// The sizes of a use of `kMatmul`.
base::MatmulShape matmul_shape(const Shape& a, const Shape& b, const MatmulOptions& options);

}  // namespace cornu::detail
