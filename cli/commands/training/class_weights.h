#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cornu/data/dataset.h"

namespace cornu::cli {

/// What --class-weight stands for: how much each class's samples count in the loss.
class ClassWeights {
 public:
  /// `text` is "balanced", such as "yes=5,no=1", or empty for no weights. `counts` are the training
  /// samples of each of the `classes`.
  ClassWeights(const std::string& text, const std::vector<std::string>& classes,
               std::span<const std::int64_t> counts);

  /// The `batches` with those weights as their samples'.
  Dataset applied_to(const Dataset& batches) const;
  /// The probabilities that the weighted loss prefers where these are the true ones.
  Tensor shifted(const Tensor& probabilities) const;

 private:
  Tensor weights_;
};

}  // namespace cornu::cli
