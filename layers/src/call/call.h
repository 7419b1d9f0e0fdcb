#pragma once

#include "call/call_rules.h"
#include "cornu/layers/layer.h"

namespace cornu::detail {

class CallContext;

/// `Layer::operator()` with explicit rules. Every call of a layer goes through here.
Tree call_layer(Layer& layer, const Tree& inputs, const CallOptions& options,
                const CallRules& rules, const CallSite& site = {"", 0});

/// Runs the layer's `call` on inputs from `prepare_call`, with its masks and activity losses.
Tree run_call(CallContext& call, const Tree& inputs);

/// In the `build` or `call` of `layer`: the rules of this call.
const CallRules& current_call_rules(const Layer& layer);

}  // namespace cornu::detail
