#pragma once

#include <cstddef>
#include <vector>

#include "cornu/framework/gradient_tape.h"

namespace cornu::detail {

/// Replaces gradients by their means over the shards, in buckets that are on their way while the
/// backward pass goes on. Without a current shard it does nothing.
class GradientMeans {
 public:
  explicit GradientMeans(Gradients& gradients) : gradients_(gradients) {}

  /// Says that a gradient is complete. All processes must keep one order.
  void add(std::size_t position);
  /// Sends what is left, and waits for all.
  void finish();
  /// Waits only for what is under way, so that its memory may be freed.
  void abandon();

 private:
  struct Group {
    std::vector<std::size_t> positions;
    Tensor on_gpu = {};  // The sum that is under way there.
  };

  void seal();

  Gradients& gradients_;
  std::vector<Group> sealed_;
  std::vector<std::size_t> filling_;
  std::size_t bytes_ = 0;
};

}  // namespace cornu::detail
