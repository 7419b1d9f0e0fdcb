#pragma once

#include "cornu/layers/strings.h"

namespace cornu::detail {

/// The tokens or n-grams of `text`, as TensorFlow makes them for these `options`.
std::vector<std::string> tokens_of(std::string_view text, const TextVectorizationOptions& options);

}  // namespace cornu::detail
