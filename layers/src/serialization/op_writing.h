#pragma once

#include <string>
#include <vector>

#include "cornu/framework/config.h"
#include "cornu/framework/internal/symbolic.h"

namespace cornu::detail {

/// The entry in a functional model's config for an op that C++ code applied to symbolic tensors.
/// `operands` are the configs of its inputs. Throws `UnsupportedError` if Keras has no such op.
Config op_entry(const Origin& origin, const std::string& name, std::vector<Config> operands);

}  // namespace cornu::detail
