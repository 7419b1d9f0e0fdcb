#pragma once

#include <cstdint>

#include "cornu/framework/ref.h"
#include "cornu/models/callback.h"

namespace cornu::cli {

/// Raises the learning rate from 0 to a `share` of `peak` over the first tenth of a run, and lowers
/// it to 0 along half a cosine wave. A schedule in the optimizer would stay at 0 in the saved file;
/// this leaves a tenth of the peak there, with which the model can train on.
Ref<Callback> make_one_cycle(double peak, double share);

/// The share with which a whole cycle of so many `epochs` learns about as far as the first `epochs`
/// of a cycle of `total` did. It is below 1 if those were mostly the rise.
double share_of_peak(std::int64_t epochs, std::int64_t total);

}  // namespace cornu::cli
