#pragma once

#include "cornu/layers/layer.h"

namespace cornu::detail {

class CallContext;

/// Tells an error that is leaving `call` where it arose: in which layer, and from which line of the
/// user's code. Of nested calls, only the innermost layer and line are named.
void add_call_context(Error& error, const CallContext& call, const CallSite& site);

}  // namespace cornu::detail
