#pragma once

#include <map>
#include <string>

#include "cornu/data/dataset.h"
#include "cornu/framework/internal/dry_run.h"
#include "cornu/framework/internal/shard.h"

// The batches of a data-parallel run. Any other run has them as they are.

namespace cornu::detail {

/// This rank's share of each batch, in the form that `OwnRows` takes.
Dataset own_shares(const Dataset& batches);

/// This rank's rows of a batch. While it lives, a step on them counts as one on the whole batch.
class OwnRows {
 public:
  explicit OwnRows(const Tree& share);

  const Tree& operator*() const { return rows_; }

 private:
  const Tree& rows_;
  ShardScope scope_;
};

/// Runs one kind of step on this rank's rows, after a `DryRun` if other ranks have the rest.
class SharedSteps {
 public:
  /// Run eagerly, the step changes all of its variables or none.
  void run(DryRun::Step step, const Tree& rows);

 private:
  /// For eager steps, by the batch's size and shapes. A compiled one keeps the answers in its
  /// graph.
  std::map<std::string, DryRun> rehearsals_;
};

}  // namespace cornu::detail
