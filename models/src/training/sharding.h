#pragma once

#include <map>
#include <string>

#include "cornu/data/dataset.h"
#include "cornu/framework/internal/dry_run.h"
#include "cornu/framework/internal/shard.h"

// Shards batches among the ranks of a data-parallel run. In any other run they pass unchanged.

namespace cornu::detail {

/// This rank's shard of each batch, in the form that `LocalBatch` takes.
Dataset shard_batches(const Dataset& batches);

/// This rank's rows of one batch. While it lives, a step on them computes what a step on the whole
/// batch would.
class LocalBatch {
 public:
  explicit LocalBatch(const Tree& element);

  const Tree& operator*() const { return rows_; }

 private:
  const Tree& rows_;
  ShardScope scope_;
};

/// Runs the training or the test step on this rank's rows. On several ranks, a `DryRun` first
/// finds which of its random draws and metric values run over the samples.
class ShardedStep {
 public:
  /// Runs `step` on `rows`. If an eager step throws, it has changed no variable.
  void run(DryRun::Step step, const Tree& rows);

 private:
  /// The dry runs of eager steps, by the batch's size and shapes. A compiled step needs no cache,
  /// since its graph holds the outcome.
  std::map<std::string, DryRun> dry_runs_;
};

}  // namespace cornu::detail
