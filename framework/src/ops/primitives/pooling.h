#pragma once

#include "cornu/base/window.h"
#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The four passes of pooling, indexed by `base::PoolingPass`. The max passes take the keys that
/// decide the winners, and then the values.
extern const Op kPoolings[4];

/// The op of one pass.
inline const Op& pooling_op(base::PoolingPass pass) { return kPoolings[static_cast<int>(pass)]; }

/// The pass of one of `kPoolings`.
inline base::PoolingPass pooling_pass(const Op& op) {
  return static_cast<base::PoolingPass>(&op - kPoolings);
}

/// Whether a pass takes keys before its values.
constexpr bool has_keys(base::PoolingPass pass) {
  return pass == base::PoolingPass::max || pass == base::PoolingPass::max_gradient;
}

/// The sizes of a use of one of `kPoolings` whose first input has this `shape`.
base::PoolingShape pooling_shape(base::PoolingPass pass, const Shape& shape, const Attrs& attrs);

}  // namespace cornu::detail
