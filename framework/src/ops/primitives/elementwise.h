#pragma once

#include <initializer_list>
#include <optional>
#include <span>

#include "cornu/base/elementwise.h"
#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The op of a function. It has no attributes, and its inputs broadcast but must agree in dtype.
const Op& elementwise_op(base::Function function);

/// The ops of all functions.
std::span<const Op> elementwise_ops();

/// The function whose op this is, if any.
std::optional<base::Function> function_of(const Op& op);

/// Applies the op of a function.
inline Tensor apply(base::Function function, std::initializer_list<Tensor> inputs) {
  return detail::apply(elementwise_op(function), inputs);
}

/// `Op::partial` of every function's op.
Tensor elementwise_partial(const Call& call, int index, const Tensor& scale);

/// A range of arguments on which `function` is defined and well-conditioned, for the tests.
Sample::Input sample_range(base::Function function);

/// Converts to the `DType` that is its attribute.
extern const Op kCast;

/// `x` itself if it is floating-point, else as float32.
Tensor as_floating(const Tensor& x);

}  // namespace cornu::detail
