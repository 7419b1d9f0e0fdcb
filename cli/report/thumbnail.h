#pragma once

#include <optional>
#include <string>

#include "cornu/framework/tensor.h"

namespace cornu::cli {

/// A small copy of a grey or colour picture as a "data:" URL. Nothing if `sample` has the shape of
/// no picture.
std::optional<std::string> thumbnail_url(const Tensor& sample);

}  // namespace cornu::cli
