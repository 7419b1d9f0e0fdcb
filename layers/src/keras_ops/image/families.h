#pragma once

#include "keras_ops/table.h"

namespace cornu::detail {

/// The batch or the one image `x`, which has `axes` spatial axes, as a batch with its channels
/// last.
Tensor image_batch(OpArguments& in, const Tensor& x, int axes = 2);

/// Applies `transform` to that batch, and gives its result the layout of `x`.
Tensor as_image_batch(OpArguments& in, const Tensor& x,
                      FunctionRef<Tensor(const Tensor&)> transform, int axes = 2);

/// `y`, rounded if need be, in the dtype of the images `x`.
Tensor in_dtype_of_images(const Tensor& y, const Tensor& x);

/// An op on the argument "images" that keeps their dtype. `transform` takes a batch with its
/// channels last.
OpClass image_op(std::string_view name, std::string_view signature,
                 Tensor (*transform)(OpArguments& in, const Tensor& images));

/// @name The entries of each file in this folder
/// @{
void add_image_patches(OpTable& table);
void add_image_pixels(OpTable& table);
void add_image_warps(OpTable& table);
/// @}

}  // namespace cornu::detail
