#pragma once

#include "cornu/base/type.h"
#include "cornu/framework/dtype.h"

namespace cornu::detail {

/// `dtype` as the element type that kernels take.
constexpr base::Type kernel_type(DType dtype) { return static_cast<base::Type>(dtype); }
static_assert(kernel_type(DType::bfloat16) == base::Type::bfloat16);
static_assert(kernel_type(DType::complex64) == base::Type::complex64);

/// The dtype in which kernels do arithmetic on `dtype`: see `base::compute_type`.
constexpr DType widened(DType dtype) {
  return static_cast<DType>(base::compute_type(kernel_type(dtype)));
}

/// Whether arithmetic on `dtype` is done in a wider one.
constexpr bool is_storage_only(DType dtype) { return widened(dtype) != dtype; }

}  // namespace cornu::detail
