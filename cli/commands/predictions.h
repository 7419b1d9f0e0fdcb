#pragma once

#include <cstdint>
#include <string>

#include "cornu/features/encoder.h"

// A model's outputs, as CSV or as arrays. Unless they may `overwrite`, both replace only earlier
// predictions.

namespace cornu::cli {

/// Writes to `path`, or to standard output if that is empty: for each sample its id, and its class
/// and the probability of each class, or its values.
void write_predictions_csv(const Model& model, const Samples& samples, std::int64_t batch_size,
                           const std::string& path, bool overwrite);

/// Writes the outputs to the .npz file `path` as y0, y1 and so on.
void write_predictions_npz(const Model& model, const Samples& samples, std::int64_t batch_size,
                           const std::string& path, bool overwrite);

}  // namespace cornu::cli
