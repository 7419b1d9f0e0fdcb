#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cornu/layers/layer.h"

namespace cornu::detail {

/// The names and values from Keras 2's `add_metric` in this thread's last call of `layer`.
std::vector<std::pair<std::string, Tensor>> added_metrics(const Layer& layer);

}  // namespace cornu::detail
