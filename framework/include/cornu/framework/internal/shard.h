#pragma once

#include <cstdint>

#include "cornu/framework/dtype.h"

namespace cornu::detail {

class Backend;
class Communicator;

/// The processes that share a batch. All of them make the same calls in the same order.
class ProcessGroup {
 public:
  /// What moves the memory of `backend` between them.
  virtual Communicator& links(Backend& backend) = 0;
  /// Begins to replace the host's `numbers` by their sums over the processes, and gives a ticket.
  /// The order of these among the calls of `links` is free.
  virtual int start_sum(void* numbers, std::int64_t count, DType dtype) = 0;
  virtual void wait_for(int ticket) = 0;

 protected:
  ~ProcessGroup() = default;
};

/// The rows of a batch that this process works on. It is part of every graph function's cache key.
struct Shard {
  ProcessGroup* group = nullptr;  ///< Null if this process has the whole batch.
  std::int64_t first = 0;
  std::int64_t rows = 0;   ///< At least 1.
  std::int64_t total = 0;  ///< The rows of the whole batch.
  /// A process that gets no row repeats the batch's first, with no weight. So it takes part in each
  /// exchange, and no layer meets an empty batch.
  bool is_filler = false;

  /// That of the innermost `ShardScope` on this thread.
  static const Shard& current();

  explicit operator bool() const { return group != nullptr; }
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

}  // namespace cornu::detail
