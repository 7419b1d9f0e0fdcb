#pragma once

#include <string>
#include <string_view>

#include "cornu/framework/tensor.h"

// Checks for a user's own code. `what` names the tensor in the message.

namespace cornu {

/// Throws `TypeError` unless `tensor` is of `dtype`. In a graph function it checks while tracing.
void assert_type(const Tensor& tensor, DType dtype, std::string_view what = "the tensor");

/// Throws `ShapeError` unless `tensor` has `rank` axes. In a graph function it checks while
/// tracing.
void assert_rank(const Tensor& tensor, int rank, std::string_view what = "the tensor");

/// Throws `ShapeError` unless `tensor` fits `shape`, in which an unknown size accepts any. In a
/// graph function it checks while tracing.
void assert_shape(const Tensor& tensor, const Shape& shape, std::string_view what = "the tensor");

/// Throws `ValueError` with `message` unless all of `condition` is true. In a graph function it
/// checks at each replay.
void assert_all(const Tensor& condition, const std::string& message);

}  // namespace cornu
