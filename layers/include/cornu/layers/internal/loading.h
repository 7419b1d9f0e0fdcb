#pragma once

#include <cstdint>

#include "cornu/layers/layer.h"

namespace cornu::detail {

/// `deserialize_layer` for a caller that is about to assign all the weights: they start as zeros,
/// and no initializer runs. Throws before it allocates weights of more than `max_elements` in all.
Ref<Layer> deserialize_uninitialized(const Config& config, std::int64_t max_elements = INT64_MAX);

}  // namespace cornu::detail
