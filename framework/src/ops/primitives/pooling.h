#pragma once

#include "cornu/base/window.h"
#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// Max and average pooling and their gradients, indexed by `base::PoolingPass`.
///
/// An average pass takes only the values. A max pass takes the images that decide each window's
/// argmax, and then the values to read or to scatter there. `max_pool` passes the images twice.
extern const Op kPoolings[4];

/// The op of one pass.
inline const Op& pooling_op(base::PoolingPass pass) { return kPoolings[static_cast<int>(pass)]; }

/// The pass of one of `kPoolings`.
inline base::PoolingPass pooling_pass(const Op& op) {
  return static_cast<base::PoolingPass>(&op - kPoolings);
}

/// Whether a pass takes images before its values.
constexpr bool is_max_pass(base::PoolingPass pass) {
  return pass == base::PoolingPass::max || pass == base::PoolingPass::max_gradient;
}

/// The sizes of a use of one of `kPoolings` whose first input has this `shape`.
base::PoolingShape pooling_shape(base::PoolingPass pass, const Shape& shape, const Attrs& attrs);

}  // namespace cornu::detail
