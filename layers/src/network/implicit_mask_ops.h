#pragma once

#include <map>
#include <vector>

#include "network/layer_graph.h"

// Keras 3.0 to 3.15 added ops of their own to a functional model to compute its masks. Those ops
// lengthen the paths from some layers to the outputs, and so change the order of the weights in a
// file. cornu does not add them, but counts them to find that order.

namespace cornu::detail {

/// How one mask is computed: for each step whose result it depends on, the number of ops on the
/// longest path from that result to the mask.
using MaskPaths = std::map<int, int>;

/// For each step, the paths to the masks that those releases would pass to it. All are empty if the
/// graph passes masks explicitly, as one that was loaded from their files does.
std::vector<MaskPaths> implicit_mask_paths(const std::vector<LayerGraph::Step>& steps);

}  // namespace cornu::detail
