#pragma once

#include "cornu/framework/internal/op.h"
#include "cornu/kernels/pooling.h"

namespace cornu::detail {

/// The four passes of pooling, indexed by `kernels::PoolingPass`. The max passes take the keys that
/// decide the winners, and then the values.
extern const Op kPoolings[4];

/// The op of one pass.
inline const Op& pooling_op(kernels::PoolingPass pass) { return kPoolings[static_cast<int>(pass)]; }

/// The sizes of a use of one of `kPoolings` whose first input has this `shape`.
kernels::PoolingShape pooling_shape(kernels::PoolingPass pass, const Shape& shape,
                                    const Attrs& attrs);

}  // namespace cornu::detail
