#pragma once

#include "cornu/base/type.h"
#include "cornu/framework/dtype.h"

namespace cornu::detail {

/// `dtype` as the element type that kernels take.
constexpr base::Type kernel_type(DType dtype) { return static_cast<base::Type>(dtype); }
static_assert(kernel_type(DType::bfloat16) == base::Type::bfloat16);
static_assert(kernel_type(DType::complex64) == base::Type::complex64);

}  // namespace cornu::detail
