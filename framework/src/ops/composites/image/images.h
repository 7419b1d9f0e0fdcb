#pragma once

#include "cornu/framework/error.h"
#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// Throws unless `images` is a batch of images that have pixels.
inline void require_images(const Tensor& images) {
  if (images.rank() == 4 && images.dim(1) > 0 && images.dim(2) > 0) return;
  throw ShapeError("expected images of shape (batch, height, width, channels), found ",
                   images.shape());
}

}  // namespace cornu::detail
