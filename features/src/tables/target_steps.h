#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

/// Two neighbouring values of a feature, between which the target changes.
struct TargetStep {
  float below;
  float above;
};

/// Finds where a target jumps along a feature, as a decision tree of that one feature would. A
/// network is slow to learn such a step from the amount itself. A feature of noise has none.
class StepFinder {
 public:
  /// `targets` has a class id, or a row of amounts, for each sample.
  explicit StepFinder(const Tensor& targets);

  /// Up to `most` steps that chance does not explain, for one value of each sample; NaN is passed
  /// over.
  std::vector<TargetStep> find(std::span<const float> values, std::int64_t most) const;

 private:
  struct Cut;
  Cut best_cut(std::span<const float> values, std::span<const std::int64_t> order,
               std::int64_t first, std::int64_t end) const;

  // Each sample's target is a vector with one entry that is not 0.
  std::vector<std::int32_t> axes_;
  std::vector<float> entries_;
  std::int64_t dimensions_ = 1;
};

}  // namespace cornu::detail
