#pragma once

#include "cornu/framework/tree.h"

namespace cornu::detail {

class CallContext;

/// Placeholders with the shapes and dtypes of a call's outputs. It finds them by tracing the
/// layer's `call`, which computes nothing and adds no loss.
Tree infer_outputs(CallContext& call, const Tree& inputs);

/// Keeps the shapes of the layer's first outputs, for `Layer::output_shapes`.
void remember_output_shapes(const CallContext& call, const Tree& outputs);

}  // namespace cornu::detail
