#pragma once

#include "cornu/layers/layer.h"

namespace cornu::detail {

class CallContext;

/// Gathers and checks the inputs of a call, builds the layer if this is its first call, and returns
/// the inputs as `Layer::call` takes them.
Tree prepare_call(CallContext& call, const Tree& given);

/// Builds `layer` as a call with these arguments would, without making the call.
void build_layer(Layer& layer, const Tree& inputs, const CallOptions& options = {});

/// Builds `layer` and its sublayers, by tracing a call on `inputs`.
void build_with_sublayers(Layer& layer, const Tree& inputs);

}  // namespace cornu::detail
