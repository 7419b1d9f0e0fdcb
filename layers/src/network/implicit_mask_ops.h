#pragma once

#include <map>
#include <vector>

#include "network/layer_graph.h"

// Until 3.15, Keras 3 computed masks with ops that it added to a functional model by itself. They
// lengthen the ways from some layers to the outputs, and so change the order of the weights.

namespace cornu::detail {

/// The steps from whose results a mask is computed, each with the most ops on the way.
using MaskDetours = std::map<int, int>;

/// For each step, those of the masks that it would pass to it. All are empty for a graph that
/// passes masks itself, as the files of those releases do.
std::vector<MaskDetours> mask_detours(const std::vector<LayerGraph::Step>& steps);

}  // namespace cornu::detail
