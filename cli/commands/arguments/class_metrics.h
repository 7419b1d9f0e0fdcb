#pragma once

#include <string>
#include <vector>

#include "commands/arguments/threshold.h"
#include "cornu/models/model.h"

namespace cornu::cli {

/// Sets the metrics with these `names` in the `options` of `model`.
///
/// Keras's AUC, precision and recall pool all columns of a softmax. With two classes, the right
/// answers "no" then hide the missed answers "yes", so here they score the positive class alone.
/// They take one-hot targets, so a sparse cross-entropy becomes the one-hot form, which has the
/// same value.
void set_metrics(const Model& model, const std::vector<std::string>& names,
                 const ThresholdArguments& threshold, CompileOptions& options);

}  // namespace cornu::cli
