#pragma once

#include "cornu/framework/tensor.h"

namespace cornu {

/// The largest element less the smallest: "peak to peak".
Tensor ptp(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The weighted mean. `weights` has the shape of `x`, or is a vector along the only one of `axes`.
Tensor average(const Tensor& x, const Tensor& weights, const Axes& axes = {});

/// @name Reductions and scans that pass over NaN
/// Of nothing but NaN, a sum is 0, a product 1, an index -1, and any other result NaN.
/// @{
Tensor nansum(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanprod(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanmax(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanmin(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanmean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanvar(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanstd(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanargmax(const Tensor& x, int axis, bool keepdims = false);
Tensor nanargmin(const Tensor& x, int axis, bool keepdims = false);
Tensor nancumsum(const Tensor& x, int axis);
Tensor nancumprod(const Tensor& x, int axis);
/// @}

}  // namespace cornu
