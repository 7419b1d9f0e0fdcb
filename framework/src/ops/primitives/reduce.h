#pragma once

#include "cornu/base/reduce.h"
#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The attribute of every reduction.
struct ReduceAttrs {
  Ints axes;  ///< Ascending.
  bool keepdims;

  bool operator==(const ReduceAttrs&) const = default;
};

/// @name Reductions, whose output has the input's dtype
/// @{
extern const Op kSum;
extern const Op kMean;
extern const Op kProd;
extern const Op kMax;
extern const Op kMin;
/// @}

/// @name The int32 position of the first largest, or smallest, element along one axis
/// @{
extern const Op kArgmax;
extern const Op kArgmin;
/// @}

/// Folds `shape` into the sizes before, along and after `axis`.
base::Lines lines_along(const Shape& shape, std::int64_t axis);

/// `x` itself, or as int32 if it is bool or uint8.
Tensor as_summable(const Tensor& x);

}  // namespace cornu::detail
