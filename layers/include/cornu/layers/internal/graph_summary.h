#pragma once

#include <string>
#include <vector>

#include "cornu/layers/network.h"

namespace cornu::detail {

/// What a plot of a network shows of one step: an input, an op or a call of a layer.
struct StepSummary {
  std::string name = {};           ///< Of the layer or op.
  Ref<Layer> layer = {};           ///< Empty for an op.
  std::vector<Shape> shapes = {};  ///< Of those of its results that the network uses.
  std::vector<int> sources = {};   ///< The earlier steps that it reads, each once.
  bool is_output = false;          ///< Whether it gives an output of the network.
};

/// The steps of a network that is built, in the order in which they run.
std::vector<StepSummary> summarize_graph(const Network& network);

}  // namespace cornu::detail
