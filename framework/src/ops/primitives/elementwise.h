#pragma once

#include <initializer_list>
#include <optional>

#include "cornu/framework/internal/op.h"
#include "cornu/kernels/elementwise.h"

namespace cornu::detail {

/// The op of a function. It has no attributes, and its inputs broadcast but must agree in dtype.
const Op& elementwise_op(kernels::Function function);

/// The function whose op this is, if any.
std::optional<kernels::Function> function_of(const Op& op);

/// Applies the op of a function.
inline Tensor apply(kernels::Function function, std::initializer_list<Tensor> inputs) {
  return detail::apply(elementwise_op(function), inputs);
}

/// `Op::partial` of every function's op.
Tensor elementwise_partial(const Call& call, int index, const Tensor& scale);

/// Converts to the `DType` that is its attribute.
extern const Op kCast;

/// `x` itself if it is floating-point, else as float32.
Tensor as_floating(const Tensor& x);

}  // namespace cornu::detail
