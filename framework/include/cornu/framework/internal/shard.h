#pragma once

#include <cstdint>

#include "cornu/framework/dtype.h"

namespace cornu::detail {

class Backend;
class Communicator;

/// The processes that share a batch. All of them make the same calls in the same order.
class ProcessGroup {
 public:
  /// The communicator for the memory of `backend`.
  virtual Communicator& communicator(Backend& backend) = 0;
  /// Starts to sum the host's `numbers` over the processes, in place, and returns a request for
  /// `wait_for`. These calls need no fixed order relative to those of a `communicator`.
  virtual int start_all_reduce(void* numbers, std::int64_t count, DType dtype) = 0;
  /// Blocks until the sum of `request` is complete.
  virtual void wait_for(int request) = 0;

 protected:
  ~ProcessGroup() = default;
};

/// The rows of a batch that this process works on. It is part of every graph function's cache key.
struct Shard {
  ProcessGroup* group = nullptr;  ///< Null if this process has the whole batch.
  std::int64_t first = 0;         ///< The position of its first row in the whole batch.
  std::int64_t rows = 0;          ///< At least 1.
  std::int64_t total = 0;         ///< The rows of the whole batch.
  /// Set for a process that gets no row. It repeats the batch's first row with a weight of 0, so
  /// that it takes part in each collective and no layer meets an empty batch.
  bool is_padding = false;

  /// The shard of the innermost `ShardScope` on this thread.
  static const Shard& current();

  explicit operator bool() const { return group != nullptr; }
  bool operator==(const Shard&) const = default;

  /// The shard's weight in a mean over the batch.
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

}  // namespace cornu::detail
