#pragma once

#include "cornu/framework/tree.h"

namespace cornu::detail {

struct LayerState;

/// Whether "mask" is an argument like any other to the layer, rather than the mask of its inputs.
bool takes_mask_argument(const LayerState& state);

/// `inputs` with the masks that a caller passed as `CallOptions::mask`, in place of their own.
Tree apply_mask_argument(const Tree& inputs, const Tree& mask);

/// `outputs` with the masks from the layer's `compute_mask`. An output that has a mask keeps it.
Tree propagate_masks(LayerState& state, const Tree& inputs, const Tree& outputs);

}  // namespace cornu::detail
