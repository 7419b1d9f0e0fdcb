#pragma once

#include "cornu/framework/internal/backend.h"
#include "transport.h"

// Chooses how a device's memory travels between ranks: directly, as by NCCL, or through the host.
// The first call for a device connects it, so all ranks concerned must make that call.

namespace cornu::detail {

/// The communicator among all ranks, for this rank's `backend`.
Communicator& world_communicator(Backend& backend);

/// The way to one other rank.
struct Route {
  Communicator& communicator;
  int peer;  ///< The number of the other rank within `communicator`.
};

/// The route from this rank's GPU to that of `other`. The remaining ranks take no part.
Route route_to(int other, Backend& backend);

/// A communicator that copies the memory of `backend` through the host's. Its peers may use
/// `transport()` directly.
Communicator& host_staged_communicator(Backend& backend);

}  // namespace cornu::detail
