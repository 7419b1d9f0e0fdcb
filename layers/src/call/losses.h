#pragma once

#include "cornu/framework/tree.h"

namespace cornu::detail {

class CallContext;
struct LayerState;

/// Adds the penalty of the layer's activity regularizer, if it has one, for each of `outputs`.
void add_activity_losses(const CallContext& call, const Tree& outputs);

/// Keeps `value` for `added_metrics`, for as long as the losses of this call are kept.
void add_metric(const CallContext& call, std::string name, const Tensor& value);

/// Forgets the losses that this thread's earlier calls of a layer and its sublayers added.
void clear_added_losses(LayerState& state);

/// Runs `action`, and discards the losses that it adds.
void discard_added_losses(FunctionRef<void()> action);

}  // namespace cornu::detail
