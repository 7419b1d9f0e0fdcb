#pragma once

#include <cstdint>

#include "cornu/framework/internal/shard.h"
#include "cornu/framework/trackable.h"

// How the copies of a data-parallel run stay alike. Outside a `DataParallel`, or with one rank,
// none of this touches MPI.

namespace cornu::detail {

/// The ranks that this thread's runs divide their batches among; null if there are no others.
ProcessGroup* replicas();

/// Whether this process prints and saves.
bool is_chief();

/// Whether `flag` is true on any rank.
bool on_any_replica(bool flag);

/// Whether all ranks give the same number.
bool replicas_agree(std::int64_t number);

/// Broadcasts every variable under `root` from rank 0.
void copy_from_chief(const Trackable& root);

}  // namespace cornu::detail
