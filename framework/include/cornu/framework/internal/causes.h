#pragma once

#include <string>
#include <vector>

namespace cornu::detail {

/// One line for each cause among `messages`, in their order. Messages of the form
/// `Dense "head": cause` that differ only in the layer become one, which names the first few.
std::vector<std::string> distinct_causes(const std::vector<std::string>& messages);

}  // namespace cornu::detail
