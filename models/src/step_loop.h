#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cornu/framework/infeed_queue.h"
#include "model_state.h"

namespace cornu::detail {

/// Several training steps as one graph, a loop that an `InfeedQueue` feeds: `steps_per_execution`.
/// It must not be used again after it has thrown.
class StepLoop {
 public:
  /// Bounds the batches that wait in memory.
  static constexpr std::int64_t kMostSteps = 64;

  explicit StepLoop(ModelState& model) : model_(model) {}

  /// Trains on all `elements` and returns true, if they are alike and as many as the loop takes.
  bool run(std::span<const Tree> elements, const Tree& class_weight);

 private:
  ModelState& model_;
  Tree example_;
  std::optional<InfeedQueue> infeed_;
  Function loop_;
};

}  // namespace cornu::detail
