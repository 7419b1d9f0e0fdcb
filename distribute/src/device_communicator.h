#pragma once

#include "cornu/framework/internal/backend.h"
#include "transport.h"

// The first call for a device links it to the others', so all ranks concerned must make it.

namespace cornu::detail {

/// Communicator all ranks' devices, of which `backend` is this rank's.
Communicator& links_to_all(Backend& backend);

/// Communicator, and the number that they know another rank by.
struct Route {
  Communicator& links;
  int peer;
};

/// Communicator this rank's GPU to that of one `other`, while the rest of the job does something
/// else.
Route route_to(int other, Backend& backend);

/// Copies the memory of `backend` through the host's, for ranks that use `transport()` or these.
Communicator& links_through_host(Backend& backend);

}  // namespace cornu::detail
