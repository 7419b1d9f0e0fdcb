#pragma once

#include <string>
#include <vector>

#include "cornu/layers/network.h"

namespace cornu::detail {

/// An input, an op or one call of a layer, as a picture of a network shows it.
struct OutlineStep {
  std::string name = {};
  Ref<Layer> layer = {};           ///< Empty for an op.
  std::vector<Shape> shapes = {};  ///< Of its results, as far as the network uses them.
  std::vector<int> sources = {};   ///< The earlier steps that it reads, each once.
  bool is_output = false;
};

/// The steps of a network that has inputs, in the order in which they run.
std::vector<OutlineStep> outline(const Network& network);

}  // namespace cornu::detail
