#pragma once

#include "cornu/kernels/base.h"

namespace cornu::kernels {

/// One axis of a window, with `before` and `after` positions of padding.
inline WindowAxis axis(int input, int size, int stride = 1, int before = 0, int after = 0,
                       int dilation = 1) {
  const int output = (input + before + after - (size - 1) * dilation - 1) / stride + 1;
  return {input, output, size, stride, dilation, before};
}

/// A window in one dimension.
inline Window line(const WindowAxis& only) { return {{WindowAxis(), WindowAxis(), only}}; }

/// A window in two dimensions.
inline Window square(const WindowAxis& both) { return {{WindowAxis(), both, both}}; }

}  // namespace cornu::kernels
