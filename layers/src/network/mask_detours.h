#pragma once

#include <map>
#include <vector>

#include "network/layer_graph.h"

// Keras 3 computes masks with ops that it adds to a functional model by itself. They lengthen the
// ways from some layers to the outputs, and so change the order in which files list the weights.

namespace cornu::detail {

/// The steps from whose results a mask is computed, each with the most ops on the way.
using MaskDetours = std::map<int, int>;

/// For each step, those of the masks that Keras 3 would pass to it. All are empty for a graph that
/// passes masks itself, as the files of Keras 3 do.
std::vector<MaskDetours> mask_detours(const std::vector<LayerGraph::Step>& steps);

}  // namespace cornu::detail
