#pragma once

#include <cstddef>
#include <vector>

#include "cornu/framework/gradient_tape.h"

namespace cornu::detail {

/// Averages gradients over the shards of a batch, in place. They are all-reduced in buckets, which
/// overlaps communication with the backward pass. Without a current shard it does nothing.
class GradientBuckets {
 public:
  explicit GradientBuckets(Gradients& gradients) : gradients_(gradients) {}

  /// Marks `gradients[position]` as complete. All processes must add in the same order.
  void add(std::size_t position);
  /// Sends the last bucket, and waits for all.
  void finish();
  /// After an error: waits for the buckets in flight, so that their memory may be freed.
  void abandon();

 private:
  struct Bucket {
    std::vector<std::size_t> positions;
    Tensor on_gpu = {};  // The all-reduce in flight, for a bucket on a GPU.
  };

  void seal();

  Gradients& gradients_;
  std::vector<Bucket> sealed_;
  std::vector<std::size_t> filling_;
  std::size_t bytes_ = 0;
};

}  // namespace cornu::detail
