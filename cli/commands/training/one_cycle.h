#pragma once

#include <cstdint>

#include "cornu/models/callback.h"

namespace cornu::cli {

/// Raises the learning rate from 0 to `peak` over the first tenth of a run, and lowers it to 0
/// along half a cosine wave. A schedule in the optimizer would stay at 0 in the saved file; this
/// leaves a tenth of the peak there, with which the model can train on.
Ref<Callback> make_one_cycle(double peak);

/// The length of a whole cycle that learns about as far as the first `epochs` of a cycle of
/// `total`: as many epochs, or fewer if those had low rates. It ends at a low rate, so with less
/// noise.
std::int64_t equivalent_cycle(std::int64_t epochs, std::int64_t total);

}  // namespace cornu::cli
