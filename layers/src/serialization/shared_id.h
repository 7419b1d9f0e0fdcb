#pragma once

#include <string_view>

namespace cornu::detail {

/// Marks a layer that appears several times in one config: each appearance has the same number
/// under this key. Keras writes Python's ids, which are positive, so cornu's are negative.
inline constexpr std::string_view kSharedId = "shared_object_id";

}  // namespace cornu::detail
