#pragma once

#include <cstdint>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/op.h"

// A step on one process's part of a batch, with the results of a step on all of it.
//
// Each process takes the mean loss of its own rows, and the objective is the mean of those losses,
// weighted by rows. Cotangents leave that weight out. So one op, `mean_over_shards`, joins
// statistics, is its own transpose, and turns the processes' gradients into the objective's.

namespace cornu::detail {

class Backend;
class Links;

/// The processes that share a batch. All of them make the same calls in the same order.
class Peers {
 public:
  /// What moves the memory of `backend` between them.
  virtual Links& links(Backend& backend) = 0;
  /// Begins to replace the host's `numbers` by their sums over the processes, and gives a ticket.
  /// The order of these among the calls of `links` is free.
  virtual int start_sum(void* numbers, std::int64_t count, DType dtype) = 0;
  virtual void wait_for(int ticket) = 0;

 protected:
  ~Peers() = default;
};

/// The rows of a batch that this process works on. It is part of every graph function's cache key.
struct Shard {
  Peers* peers = nullptr;  ///< Null if this process has the whole batch.
  std::int64_t first = 0;
  std::int64_t rows = 0;   ///< At least 1.
  std::int64_t total = 0;  ///< The rows of the whole batch.
  /// A process that gets no row repeats the batch's first, with no weight. So it takes part in each
  /// exchange, and no layer meets an empty batch.
  bool is_filler = false;

  /// That of the innermost `ShardScope` on this thread.
  static const Shard& current();

  explicit operator bool() const { return peers != nullptr; }
  bool operator==(const Shard&) const = default;

  /// Its part in a mean over the batch.
  double weight() const;
};

/// Sets this thread's shard while it lives; by default none, for work that is no part of a batch.
class ShardScope {
 public:
  explicit ShardScope(const Shard& shard = {});
  ~ShardScope();
  ShardScope(const ShardScope&) = delete;
  ShardScope& operator=(const ShardScope&) = delete;

 private:
  Shard outer_;
};

/// @name From a shard to the whole batch
/// Without a current shard, each gives its argument back.
/// @{

/// Turns a mean over this process's rows into that over the batch.
Tensor mean_over_shards(const Tensor& mean);
/// Scales a sum over this process's rows, so that its mean over the shards is the batch's sum.
Tensor extrapolated(const Tensor& sum);
/// Turns a sum over this process's rows into that over the batch.
Tensor sum_over_shards(const Tensor& sum);
/// The rows of all processes, without a gradient. A floating-point tensor that has no axis of
/// samples, such as a scalar, counts as a mean.
Tensor whole_batch(const Tensor& rows);
/// @}

}  // namespace cornu::detail
