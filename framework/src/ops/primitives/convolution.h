#pragma once

#include "cornu/base/window.h"
#include "cornu/framework/internal/op.h"
#include "ops/primitives/window_params.h"

namespace cornu::detail {

/// The attribute of `kConvolutions`.
struct ConvolutionAttrs {
  WindowParams params;
  std::int64_t groups = 1;

  bool operator==(const ConvolutionAttrs&) const = default;
};

/// The three passes of a convolution, indexed by `base::ConvolutionPass`. Their inputs:
/// - forward: the images and the kernel;
/// - input gradient, which is also `conv_transpose`: the output's gradient and the kernel;
/// - kernel gradient: the images and the output's gradient.
extern const Op kConvolutions[3];

/// The op of one pass.
inline const Op& convolution_op(base::ConvolutionPass pass) {
  return kConvolutions[static_cast<int>(pass)];
}

/// The pass of one of `kConvolutions`.
inline base::ConvolutionPass convolution_pass(const Op& op) {
  return static_cast<base::ConvolutionPass>(&op - kConvolutions);
}

/// The sizes of a use of one of `kConvolutions`, whose inputs have the shapes `a` and `b`.
base::ConvolutionShape convolution_shape(base::ConvolutionPass pass, const Shape& a, const Shape& b,
                                         const Attrs& attrs);

}  // namespace cornu::detail
