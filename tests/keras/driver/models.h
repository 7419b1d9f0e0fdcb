#pragma once

#include <string_view>

#include "cornu/models/model.h"

namespace cornu::testing {

/// The compiled model that a `MadeInCpp` case names. Throws `NotFoundError` if there is none.
Model make_model(std::string_view name);

}  // namespace cornu::testing
