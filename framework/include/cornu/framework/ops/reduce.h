#pragma once

#include "cornu/framework/tensor.h"

// Reductions and scans. With `keepdims` the reduced axes stay, with size 1.

namespace cornu {

/// The sum. Bools and uint8 add up as int32.
Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The mean, in floating point even for integers.
Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The product.
Tensor prod(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The largest element; NaN if any is. Ties share the gradient.
Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The smallest element; NaN if any is. Ties share the gradient.
Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// Whether every element is nonzero.
Tensor all(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// Whether some element is nonzero.
Tensor any(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The mean squared distance from the mean.
Tensor var(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The square root of `var`: Keras's `std`, a name that C++ has taken.
Tensor stddev(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The value below which the fraction `q` of the elements lie, interpolated linearly; NaN if any
/// is.
Tensor quantile(const Tensor& x, double q, const Axes& axes = {}, bool keepdims = false);
/// The quantile of one half.
Tensor median(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// How many elements are not zero, as int32.
Tensor count_nonzero(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The int32 index of the first largest element along `axis`.
Tensor argmax(const Tensor& x, int axis, bool keepdims = false);
/// The int32 index of the first smallest element along `axis`.
Tensor argmin(const Tensor& x, int axis, bool keepdims = false);
/// The running sum along `axis`.
Tensor cumsum(const Tensor& x, int axis);
/// The running product along `axis`.
Tensor cumprod(const Tensor& x, int axis);
/// The differences between neighbours along `axis`, taken `n` times over.
Tensor diff(const Tensor& x, int n = 1, int axis = -1);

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
