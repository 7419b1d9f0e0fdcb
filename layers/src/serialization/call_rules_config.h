#pragma once

#include <cstddef>
#include <vector>

#include "call/call_rules.h"
#include "cornu/framework/config.h"

namespace cornu::detail {

/// The rules of a layer's call number `call`, from the layer's entry in a network's config.
CallRules read_call_rules(const Config& entry, std::size_t call = 0);

/// Adds the rules of a layer's calls to its entry, as far as they are not the defaults.
void write_call_rules(Config& entry, const std::vector<CallRules>& calls);

}  // namespace cornu::detail
